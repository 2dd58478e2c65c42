//! Regular expressions with the meaning that Python's `re` gives them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use parking_lot::Mutex;

use super::budget::checked_size;
use super::{Result, error};

pub type Captures<'t> = fancy_regex::Captures<'t, str>;

#[derive(Clone)]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, "")
    }

    /// `flags` holds letters such as `i`, `m` and `s`.
    pub fn with_flags(pattern: &str, flags: &str) -> Result<Self> {
        static CACHE: LazyLock<Mutex<HashMap<String, Pattern>>> = LazyLock::new(Mutex::default);
        let flagged = if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") };
        if let Some(known) = CACHE.lock().get(&flagged) {
            return Ok(known.clone());
        }
        if pattern.starts_with(['*', '+', '?']) {
            return Err(error(format!("bad regular expression {pattern:?}: nothing to repeat")));
        }
        let regex = Regex::new(&translate(&flagged))
            .map_err(|fault| error(format!("bad regular expression {pattern:?}: {fault}")))?;
        Ok(CACHE.lock().entry(flagged).or_insert(Self(Arc::new(regex))).clone())
    }

    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>> {
        self.0.captures(text).map_err(error)
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.0.capture_names().flatten()
    }

    pub fn is_found_in(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(error)
    }

    /// Python's `re.match`. The leftmost match is the one at the start, if there is one there.
    pub fn matches_start_of(&self, text: &str) -> Result<bool> {
        Ok(self.search(text)?.is_some_and(|found| span(&found).start == 0))
    }

    /// Every match, with an empty one right after another, as Python finds them.
    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Captures<'t>>> {
        let mut all = Vec::new();
        let mut from = 0;
        while from <= text.len()
            && let Some(found) = self.0.captures_from_pos(text, from).map_err(error)?
        {
            let span = span(&found);
            from = span.end;
            all.push(found);
            if span.is_empty() {
                let longer = self.not_empty_at(text, span.end)?;
                let next_character = || span.end + text[span.end..].chars().next().map_or(1, char::len_utf8);
                from = longer.as_ref().map_or_else(next_character, |longer| self::span(longer).end);
                all.extend(longer);
            }
        }
        Ok(all)
    }

    /// Only a choice or a lazy repeat can match something at a place where it first matched nothing.
    fn not_empty_at<'t>(&self, text: &'t str, at: usize) -> Result<Option<Captures<'t>>> {
        let pattern = self.0.as_str();
        if !["|", "*?", "??"].iter().any(|sign| pattern.contains(sign)) {
            return Ok(None);
        }
        let advancing = Self::new(&format!(r"\G(?:{pattern})(?!\G)"))?;
        Ok(advancing.0.captures_from_pos(text, at).map_err(error)?.filter(|found| !span(found).is_empty()))
    }

    /// Replaces the first `limit` matches, or all for 0, and says how many that were.
    pub fn replace(&self, text: &str, replacement: &str, limit: usize) -> Result<(String, usize)> {
        self.fill_in(replacement, |_| "")?;
        let mut all = self.find_all(text)?;
        if limit != 0 {
            all.truncate(limit);
        }
        let mut out = String::new();
        let mut copied = 0;
        for found in &all {
            out.push_str(&text[copied..span(found).start]);
            out.push_str(&self.expand(found, replacement)?);
            checked_size(out.len() as i128)?;
            copied = span(found).end;
        }
        Ok((out + &text[copied..], all.len()))
    }

    /// Fills `\1` and `\g<name>` into `template`.
    pub fn expand(&self, found: &Captures<'_>, template: &str) -> Result<String> {
        self.fill_in(template, |number| found.get(number).map_or("", |part| part.as_str()))
    }

    fn fill_in<'t>(&self, template: &str, group_text: impl Fn(usize) -> &'t str) -> Result<String> {
        let mut out = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('\\') {
            out.push_str(before);
            if let Some((group, after)) = split_group_reference(after) {
                out.push_str(group_text(self.group_number(group)?));
                rest = after;
            } else {
                let escaped = after.chars().next().ok_or_else(|| error("the replacement ends with a backslash"))?;
                push_unescaped(&mut out, escaped)?;
                rest = &after[escaped.len_utf8()..];
            }
        }
        Ok(out + rest)
    }

    /// From a group's number or its name.
    pub fn group_number(&self, group: &str) -> Result<usize> {
        let by_name = || self.0.capture_names().position(|name| name == Some(group));
        let number = group.parse().ok().or_else(by_name).filter(|number| *number < self.0.captures_len());
        number.ok_or_else(|| error(format!("invalid group reference {group}")))
    }
}

/// The group that the text after a backslash names, and what follows.
fn split_group_reference(text: &str) -> Option<(&str, &str)> {
    match text.bytes().take(2).take_while(u8::is_ascii_digit).count() {
        0 => text.strip_prefix("g<")?.split_once('>'),
        _ if text.starts_with('0') => None,
        digits => Some(text.split_at(digits)),
    }
}

fn push_unescaped(out: &mut String, escaped: char) -> Result<()> {
    match escaped {
        '0' => out.push('\0'),
        'n' => out.push('\n'),
        't' => out.push('\t'),
        'r' => out.push('\r'),
        'f' => out.push('\x0c'),
        'v' => out.push('\x0b'),
        'a' => out.push('\x07'),
        'b' => out.push('\x08'),
        '\\' => out.push('\\'),
        _ if escaped.is_ascii_alphabetic() => return Err(error(format!("bad escape \\{escaped} in the replacement"))),
        _ => out.extend(['\\', escaped]),
    }
    Ok(())
}

pub fn span(found: &Captures<'_>) -> std::ops::Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

/// Rewrites what the two dialects read differently: `$`, `\Z`, `\<`, and `[`, `&` and `~` inside a class.
fn translate(pattern: &str) -> String {
    let multiline = sets_multiline(pattern);
    let mut out = String::new();
    let mut class_start = None;
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, class_start) {
            ('\\', _) => match chars.next() {
                Some('Z') => out.push_str("\\z"),
                Some(plain @ ('<' | '>')) => out.push(plain),
                Some(other) => out.extend(['\\', other]),
                None => out.push('\\'),
            },
            ('$', None) if !multiline => out.push_str("(?=\\n?\\z)"),
            ('[', None) => {
                out.push(c);
                class_start = Some(out.len());
            }
            (']', Some(start)) if !matches!(&out[start..], "" | "^") => {
                out.push(c);
                class_start = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

/// Whether there is a group such as `(?m)` or `(?im:...)`.
fn sets_multiline(pattern: &str) -> bool {
    let mut groups = pattern.split("(?").skip(1).filter_map(|group| group.split_once([')', ':']));
    groups.any(|(flags, _)| flags.contains('m') && flags.chars().all(|flag| "aimsux".contains(flag)))
}

pub fn escape(text: &str, special: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if special.contains(c) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}
