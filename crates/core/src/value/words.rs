//! Ansible's one-line arguments: `name=value other="two words" {{ a template }}`.

use super::{Map, Text};

/// Splits at spaces that are outside quotes and templates. Each word comes with the space that follows it.
fn split(line: &str) -> Result<Vec<&str>, String> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut quote = None;
    let mut previous = ' ';
    for (at, c) in line.char_indices() {
        let follows_a_space = previous.is_whitespace() && !c.is_whitespace();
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
        let is_name = |name: &str| !name.is_empty() && !name.contains(['"', '\'', '{', '\\']) && is_argument(name);
        match word.trim().split_once('=') {
            Some((name, value)) if is_name(name) => {
                arguments.insert(line.part(name).into(), line.part(unescape(unquote(value))).into());
            }
            _ => rest.push_str(word),
        }
    }
    let rest = if arguments.is_empty() { &rest } else { rest.trim() };
    let rest = if rest.trim().is_empty() { None } else { Some(line.part(rest)) };
    Ok((arguments, rest))
}

pub fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(text)
}

fn unescape(text: &str) -> String {
    let simple = |part: &str| {
        part.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r").replace("\\\"", "\"").replace("\\'", "'")
    };
    text.split("\\\\").map(simple).collect::<Vec<_>>().join("\\")
}

/// Quotes one word for a POSIX shell, exactly as Python's `shlex.quote` does.
pub fn shell_quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', "'\"'\"'")) }
}
