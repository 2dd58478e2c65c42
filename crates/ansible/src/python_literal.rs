//! Python's literals, as in an INI inventory or a `#jinja2:` header. Tuples and sets become lists.

use rackwright_core::value::{Map, Value, words};

const DEEPEST: usize = 100;

/// `None` unless all of the text is one literal, perhaps with a comment after it.
pub fn parse(text: &str) -> Option<Value> {
    let mut reader = Reader { rest: text, depth: 0 };
    let value = reader.value_or_tuple()?;
    reader.is_at_end().then_some(value)
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl Reader<'_> {
    fn take(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn is_at_end(&self) -> bool {
        matches!(self.rest.trim_start().chars().next(), None | Some('#'))
    }

    fn has_more_items(&self) -> bool {
        !self.is_at_end() && !self.rest.trim_start().starts_with([')', ']', '}'])
    }

    fn value_or_tuple(&mut self) -> Option<Value> {
        let first = self.value()?;
        if !self.take(',') {
            return Some(first);
        }
        Some([vec![first], self.items(Self::value)?].concat().into())
    }

    /// Apart by commas, of which one may follow the last.
    fn items<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.has_more_items() {
            items.push(read(self)?);
            if !self.take(',') {
                break;
            }
        }
        Some(items)
    }

    fn value(&mut self) -> Option<Value> {
        if self.take('(') {
            self.enclosed(
                ')',
                |it| if it.has_more_items() { it.value_or_tuple() } else { Some(Vec::<Value>::new().into()) },
            )
        } else if self.take('[') {
            self.enclosed(']', |it| it.items(Self::value).map(Value::from))
        } else if self.take('{') {
            self.enclosed('}', Self::map_or_set)
        } else {
            self.texts().or_else(|| self.word())
        }
    }

    fn enclosed(&mut self, closing: char, read: fn(&mut Self) -> Option<Value>) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > DEEPEST { None } else { read(self) };
        self.depth -= 1;
        value.filter(|_| self.take(closing))
    }

    fn map_or_set(&mut self) -> Option<Value> {
        let entries = self.items(|it| {
            // So `{{ 1 }}` is no set of sets, and stays a template.
            let key = it.value().filter(|key| !matches!(key, Value::List(_) | Value::Map(_)))?;
            Some((key, if it.take(':') { Some(it.value()?) } else { None }))
        })?;
        if !entries.is_empty() && entries.iter().all(|(_, value)| value.is_none()) {
            return Some(entries.into_iter().map(|(member, _)| member).collect());
        }
        entries.into_iter().map(|(key, value)| Some((key, value?))).collect::<Option<Map>>().map(Value::from)
    }

    /// Texts that stand side by side are one.
    fn texts(&mut self) -> Option<Value> {
        let mut joined = self.text()?;
        while let Some(more) = self.text() {
            joined.push_str(&more);
        }
        Some(joined.into())
    }

    fn text(&mut self) -> Option<String> {
        let start = self.rest.trim_start();
        let quoted = start.strip_prefix(['r', 'R', 'b', 'B', 'u', 'U']).unwrap_or(start);
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| quoted.starts_with(quote))?;
        let inside = &quoted[quote.len()..];
        let is_escaped = |at: usize| inside[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        let (end, _) = inside.match_indices(quote).find(|(at, _)| !is_escaped(*at))?;
        self.rest = &inside[end + quote.len()..];
        Some(if start.starts_with(['r', 'R']) { inside[..end].to_owned() } else { words::unescape(&inside[..end]) })
    }

    fn word(&mut self) -> Option<Value> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "_.+-".contains(c);
        let (word, rest) = self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            _ => number(&word.to_lowercase()),
        }
    }
}

fn number(word: &str) -> Option<Value> {
    let sign: i8 = if word.starts_with('-') { -1 } else { 1 };
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let starts_as_number = unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    if !starts_as_number || unsigned.ends_with('_') || unsigned.contains("__") {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let whole = |digits: &str, radix| Some(Value::Int(i128::from_str_radix(digits, radix).ok()? * i128::from(sign)));
    match digits.split_at_checked(2) {
        Some(("0x", digits)) => whole(digits, 16),
        Some(("0o", digits)) => whole(digits, 8),
        Some(("0b", digits)) => whole(digits, 2),
        _ if digits.contains(['.', 'e']) => Some((digits.parse::<f64>().ok()? * f64::from(sign)).into()),
        // Python takes no `0644`.
        _ if digits.starts_with('0') && digits.bytes().any(|digit| digit != b'0') => None,
        _ => whole(&digits, 10),
    }
}
