//! Regular expressions with the meaning that Python's `re` gives them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use parking_lot::Mutex;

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
        let regex = Regex::new(&translate(&flagged))
            .map_err(|fault| error(format!("bad regular expression {pattern:?}: {fault}")))?;
        Ok(CACHE.lock().entry(flagged).or_insert(Self(Arc::new(regex))).clone())
    }

    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>> {
        self.0.captures(text).map_err(error)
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
        let (mut all, mut from) = (Vec::new(), 0);
        while let Some(found) =
            (from <= text.len()).then(|| self.0.captures_from_pos(text, from)).transpose().map_err(error)?.flatten()
        {
            let span = span(&found);
            from =
                span.end + if span.is_empty() { text[span.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            all.push(found);
        }
        Ok(all)
    }

    /// Replaces the first `limit` matches, or all for 0, and says how many that were.
    pub fn replace(&self, text: &str, replacement: &str, limit: usize) -> Result<(String, usize)> {
        let mut all = self.find_all(text)?;
        all.truncate(if limit == 0 { usize::MAX } else { limit });
        let (mut out, mut copied) = (String::new(), 0);
        for found in &all {
            out.push_str(&text[copied..span(found).start]);
            out.push_str(&self.expand(found, replacement)?);
            super::budget::checked_size(out.len() as i128)?;
            copied = span(found).end;
        }
        Ok((out + &text[copied..], all.len()))
    }

    /// Fills `\1` and `\g<name>` into `template`.
    pub fn expand(&self, found: &Captures<'_>, template: &str) -> Result<String> {
        let mut out = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('\\') {
            out.push_str(before);
            let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
            let named = after.strip_prefix("g<").and_then(|name| name.split_once('>'));
            if let Some((group, after)) = named.or((digits > 0).then(|| after.split_at(digits))) {
                let index = group.parse().ok().or_else(|| self.0.capture_names().position(|name| name == Some(group)));
                let index = index
                    .filter(|index| *index < found.len())
                    .ok_or_else(|| error(format!("invalid group reference {group}")))?;
                out.push_str(found.get(index).map_or("", |part| part.as_str()));
                rest = after;
                continue;
            }
            let escaped = after.chars().next().ok_or_else(|| error("the replacement ends with a backslash"))?;
            match "ntrfvab\\".find(escaped) {
                Some(known) => out.push_str(&"\n\t\r\x0c\x0b\x07\x08\\"[known..=known]),
                None if escaped.is_ascii_alphabetic() => {
                    return Err(error(format!("bad escape \\{escaped} in the replacement")));
                }
                None => out.extend(['\\', escaped]),
            }
            rest = &after[escaped.len_utf8()..];
        }
        Ok(out + rest)
    }
}

pub fn span(found: &Captures<'_>) -> std::ops::Range<usize> {
    found.get(0).map_or(0..0, |whole| whole.range())
}

/// Rewrites what the two dialects read differently: `$`, `\Z`, `\<`, and `[`, `&` and `~` inside a class.
fn translate(pattern: &str) -> String {
    let flags = pattern.split("(?").skip(1).filter_map(|group| group.split_once([')', ':'])).map(|(flags, _)| flags);
    let multiline =
        flags.filter(|flags| flags.chars().all(|flag| "aimsux".contains(flag))).any(|flags| flags.contains('m'));
    let mut out = String::new();
    let mut class_start = None;
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, class_start) {
            ('\\', _) => match chars.next() {
                Some('Z') => out.push_str("\\z"),
                Some(plain @ ('<' | '>')) => out.push(plain),
                other => out.extend([Some('\\'), other].into_iter().flatten()),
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

pub fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
