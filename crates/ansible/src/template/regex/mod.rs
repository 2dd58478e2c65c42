//! Regular expressions with the meaning that Python's `re` gives them.

mod syntax;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use parking_lot::Mutex;
pub(super) use syntax::has_late_flags;

use super::budget::checked_size;
use super::{Result, error};

pub type Captures<'t> = fancy_regex::Captures<'t, str>;

type Cache = LazyLock<Mutex<HashMap<String, Pattern>>>;

#[derive(Clone)]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, "")
    }

    /// `flags` holds letters such as `i`, `m` and `s`.
    pub fn with_flags(pattern: &str, flags: &str) -> Result<Self> {
        static CACHE: Cache = LazyLock::new(Mutex::default);
        let flagged = if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") };
        let compiled = Self::cached(&CACHE, flagged, syntax::translate);
        compiled.map_err(|why| error(format!("bad regular expression {pattern:?}: {why}")))
    }

    fn cached(cache: &Cache, pattern: String, translate: fn(&str) -> Result<String>) -> Result<Self> {
        if let Some(known) = cache.lock().get(&pattern) {
            return Ok(known.clone());
        }
        let regex = Regex::new(&translate(&pattern)?).map_err(error)?;
        Ok(cache.lock().entry(pattern).or_insert(Self(Arc::new(regex))).clone())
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

    /// Python's `re.fullmatch`.
    pub fn matches_all_of(&self, text: &str) -> Result<bool> {
        static CACHE: Cache = LazyLock::new(Mutex::default);
        let anchored = |translated: &str| Ok(format!(r"\A(?:{translated})\z"));
        Self::cached(&CACHE, self.0.as_str().into(), anchored)?.is_found_in(text)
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
        static CACHE: Cache = LazyLock::new(Mutex::default);
        let pattern = self.0.as_str();
        if !["|", "*?", "??", "}?"].iter().any(|sign| pattern.contains(sign)) {
            return Ok(None);
        }
        let advancing = Self::cached(&CACHE, pattern.into(), |translated| Ok(format!(r"\G(?:{translated})(?!\G)")))?;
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
            if let Some((character, after)) = syntax::split_octal(after, false) {
                out.push(character);
                rest = after;
            } else if let Some((group, after)) = split_group_reference(after) {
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
        digits => Some(text.split_at(digits)),
    }
}

fn push_unescaped(out: &mut String, escaped: char) -> Result<()> {
    match escaped {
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
