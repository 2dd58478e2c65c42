//! Python's patterns in the syntax of our library, which knows much that Python refuses or reads otherwise.

use std::collections::BTreeSet;

use crate::template::{Result, error};

const FLAGS: [char; 6] = ['a', 'i', 'm', 's', 'u', 'x'];
/// Python takes the four separators of ASCII for spaces.
const SPACES: &str = r"\s\x1c-\x1f";

pub fn translate(pattern: &str) -> Result<String> {
    let mut translation = Translation {
        rest: pattern,
        out: String::new(),
        flags: BTreeSet::new(),
        is_multiline: sets_multiline(pattern),
    };
    while let Some(character) = translation.next() {
        translation.outside_class(character)?;
    }
    let Translation { flags, out, .. } = translation;
    Ok(if flags.is_empty() { out } else { format!("(?{}){out}", String::from_iter(flags)) })
}

/// Whether a group such as `(?i)` stands after the start, which Python refuses from 3.11 on.
pub fn has_late_flags(pattern: &str) -> bool {
    let mut rest = pattern;
    while let Some((_, after)) = rest.strip_prefix("(?").and_then(split_global_flags) {
        rest = after;
    }
    let is_escaped = |at: usize| rest[..at].ends_with('\\');
    rest.match_indices("(?").any(|(at, _)| !is_escaped(at) && split_global_flags(&rest[at + 2..]).is_some())
}

/// The character that the text after a backslash spells in octal, and what follows. Outside a class, that takes a zero
/// or three digits: anything else is a group's number.
pub fn split_octal(text: &str, is_in_class: bool) -> Option<(char, &str)> {
    let length = text.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
    let (digits, rest) = text.split_at(length);
    let number = u8::from_str_radix(digits, 8).ok()?;
    (is_in_class || length == 3 || digits.starts_with('0')).then_some((number.into(), rest))
}

struct Translation<'a> {
    rest: &'a str,
    out: String,
    /// They hold for the whole pattern, wherever they are written.
    flags: BTreeSet<char>,
    is_multiline: bool,
}

impl Translation<'_> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Whether what was just read is to be repeated, which Python refuses for an anchor.
    fn is_repeated(&self) -> bool {
        self.rest.starts_with(['*', '+', '?'])
    }

    fn outside_class(&mut self, character: char) -> Result<()> {
        match character {
            '\\' => self.escape(false)?,
            '[' => self.class()?,
            '(' if let Some(inside) = self.rest.strip_prefix('?') => {
                self.rest = inside;
                self.special_group()?;
            }
            '*' | '+' | '?' if self.out.is_empty() => return Err(error("nothing to repeat")),
            '^' | '$' if self.is_repeated() => return Err(error("nothing to repeat")),
            '$' if !self.is_multiline => self.out.push_str(r"(?=\n?\z)"),
            '#' if self.flags.contains(&'x') => self.rest = self.rest.split_once('\n').map_or("", |(_, after)| after),
            _ => self.out.push(character),
        }
        Ok(())
    }

    fn special_group(&mut self) -> Result<()> {
        if let Some((flags, after)) = split_global_flags(self.rest) {
            self.flags.extend(flags.chars());
            self.rest = after;
            return Ok(());
        }
        if self.rest.starts_with('#') {
            self.rest = self.rest.split_once(')').ok_or_else(|| error("a comment is never closed"))?.1;
            return Ok(());
        }
        let after_flags = self.rest.trim_start_matches(|letter| FLAGS.contains(&letter) || letter == '-');
        let is_known = ["P<", "P=", "=", "!", "<=", "<!", "(", ">"].iter().any(|start| self.rest.starts_with(start));
        if !is_known && !after_flags.starts_with(':') {
            return Err(error("unknown extension after `(?`"));
        }
        self.out.push_str("(?");
        Ok(())
    }

    fn class(&mut self) -> Result<()> {
        self.out.push('[');
        if let Some(inside) = self.rest.strip_prefix('^') {
            self.out.push('^');
            self.rest = inside;
        }
        let start = self.out.len();
        loop {
            let is_first = self.out.len() == start;
            let ends_range = self.out.ends_with('-') && !self.out.ends_with(r"\-");
            match self.next().ok_or_else(|| error("unterminated character set"))? {
                ']' if !is_first => break,
                '\\' => self.escape(true)?,
                '-' if is_first || ends_range => self.out.push_str(r"\-"),
                plain @ ('[' | ']' | '&' | '~' | ' ' | '#') => self.push_literal(plain),
                other => self.out.push(other),
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn escape(&mut self, is_in_class: bool) -> Result<()> {
        if let Some((character, after)) = split_octal(self.rest, is_in_class) {
            self.rest = after;
            self.push_literal(character);
            return Ok(());
        }
        let letter = self.next().ok_or_else(|| error("the pattern ends with a backslash"))?;
        match (letter, is_in_class) {
            ('A' | 'Z' | 'b' | 'B', false) if self.is_repeated() => return Err(error("nothing to repeat")),
            ('d' | 'D' | 'w' | 'W' | 'a' | 'f' | 'n' | 'r' | 't' | 'v', _) | ('A' | '1'..='9', false) => {
                self.out.extend(['\\', letter]);
            }
            ('x' | 'u' | 'U', _) if !self.rest.starts_with('{') => self.out.extend(['\\', letter]),
            ('s', _) => self.out.push_str(&format!("[{SPACES}]")),
            ('S', _) => self.out.push_str(&format!("[^{SPACES}]")),
            ('Z', false) => self.out.push_str(r"\z"),
            ('b' | 'B', false) => self.out.push_str(&format!(r"(?:\{letter})")),
            ('b', true) => self.push_literal('\x08'),
            ('N', _) => return Err(error(r"\N is not supported")),
            _ if letter.is_ascii_alphanumeric() => return Err(error(format!(r"bad escape \{letter}"))),
            _ => self.push_literal(letter),
        }
        Ok(())
    }

    fn push_literal(&mut self, character: char) {
        self.out.push_str(&format!(r"\x{{{:x}}}", u32::from(character)));
    }
}

/// `text` follows a `(?`.
fn split_global_flags(text: &str) -> Option<(&str, &str)> {
    let (flags, rest) = text.split_at(text.find(|letter| !FLAGS.contains(&letter))?);
    Some((flags, rest.strip_prefix(')')?)).filter(|_| !flags.is_empty())
}

/// Whether there is a group such as `(?m)` or `(?im:...)`.
fn sets_multiline(pattern: &str) -> bool {
    let mut groups = pattern.split("(?").skip(1).filter_map(|group| group.split_once([')', ':']));
    groups.any(|(flags, _)| flags.contains('m') && flags.chars().all(|flag| FLAGS.contains(&flag)))
}
