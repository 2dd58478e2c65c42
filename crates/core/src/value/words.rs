//! Ansible's one-line arguments: `name=value other="two words" {{ a template }}`.

use super::{Map, Text};

/// A tab is part of a word.
const BETWEEN_WORDS: [char; 2] = [' ', '\n'];

/// Splits at spaces that are outside quotes and templates. Each word comes with the space that follows it.
fn split(line: &str) -> Result<Vec<&str>, String> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut quote = None;
    let mut previous = ' ';
    for (at, c) in line.char_indices() {
        let follows_a_space = BETWEEN_WORDS.contains(&previous) && !BETWEEN_WORDS.contains(&c);
        if follows_a_space && quote.is_none() && depth == 0 && at > start {
            words.push(&line[start..at]);
            start = at;
        }
        match (previous, c) {
            ('\\', _) => {}
            (_, '"' | '\'') if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ('{', '{' | '%' | '#') if quote.is_none() => depth += 1,
            ('}' | '%' | '#', '}') if quote.is_none() => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = c;
    }
    if quote.is_some() {
        return Err("a quote in the arguments is never closed".into());
    }
    words.push(&line[start..]);
    Ok(words)
}

/// Returns the `name=value` words whose name `is_argument` accepts, and the rest of the line as it was written.
pub fn key_values(line: &Text, is_argument: impl Fn(&str) -> bool) -> Result<(Map, Option<Text>), String> {
    let mut arguments = Map::new();
    let mut rest = String::new();
    for word in split(line)? {
        let is_name = |name: &str| {
            let before_template = name.split("{{").next().unwrap_or_default();
            !name.is_empty() && !before_template.contains(['"', '\'', '{', '\\']) && is_argument(name)
        };
        let body = word.trim_end_matches(BETWEEN_WORDS);
        let space = &word[body.len()..];
        match split_at_equals(body) {
            Some((name, value)) if is_name(name) => {
                arguments.insert(line.part(name.trim()).into(), line.part(unescape(unquote(value.trim()))).into());
            }
            // A lone backslash joins two lines.
            _ if body == "\\" => {
                let indent = space.split_once('\n').map_or("", |(_, indent)| indent);
                rest.push_str(indent.strip_prefix(' ').unwrap_or(indent));
            }
            _ => {
                rest.push_str(&with_equals_unescaped(body));
                // Ansible loses an indentation of a single space.
                rest.push_str(if space.ends_with("\n ") { &space[..space.len() - 1] } else { space });
            }
        }
    }
    let rest = if arguments.is_empty() { &rest } else { rest.trim_start().trim_end_matches([' ', '\t']) };
    let rest = if rest.trim().is_empty() { None } else { Some(line.part(rest)) };
    Ok((arguments, rest))
}

/// If each `=` in a word follows a backslash, Ansible reads all of the word's escapes, also in a command.
fn with_equals_unescaped(word: &str) -> String {
    let plain = unescape(word);
    let mut equals = plain.match_indices('=').map(|(at, _)| &plain[..at]).peekable();
    if equals.peek().is_some() && equals.all(|before| before.is_empty() || before.ends_with('\\')) {
        plain.replace("\\=", "=")
    } else {
        word.to_owned()
    }
}

/// At the first `=` outside a template.
fn split_at_equals(word: &str) -> Option<(&str, &str)> {
    let is_outside = |before: &str| before.matches("{{").count() <= before.matches("}}").count();
    let (at, _) = word.match_indices('=').find(|(at, _)| is_outside(&word[..*at]))?;
    Some((&word[..at], &word[at + 1..]))
}

pub fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

/// Reads Python's backslash escapes, but for the octal ones, which a regular expression needs for its groups.
pub fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (character, length) = escaped_character(after).unwrap_or(('\\', 0));
        plain.push_str(before);
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

/// What the text after a backslash stands for, and how much of the text that takes.
fn escaped_character(after: &str) -> Option<(char, usize)> {
    let numbered = |digits: usize| {
        let hex = after.get(1..=digits).filter(|hex| hex.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, digits + 1))
    };
    let character = match after.chars().next()? {
        'x' => return numbered(2),
        'u' => return numbered(4),
        'U' => return numbered(8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        itself @ ('\\' | '"' | '\'') => itself,
        _ => return None,
    };
    Some((character, 1))
}

/// Quotes one word for a POSIX shell, exactly as Python's `shlex.quote` does.
pub fn shell_quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\"'\"'")) }
}
