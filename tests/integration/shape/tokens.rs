//! Rust source as words and signs, without its comments and literals.

/// `::` is one token, and every other sign is one by itself.
pub fn split(source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        if let Some(after) = after_comment(rest).or_else(|| after_literal(rest)) {
            rest = after.trim_start();
            continue;
        }
        let (token, after) = rest.split_at(token_length(rest));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(is_of_a_word)
}

fn is_of_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn token_length(text: &str) -> usize {
    if let Some(raw_name) = text.strip_prefix("r#") {
        2 + token_length(raw_name)
    } else if is_word(text) {
        text.len() - text.trim_start_matches(is_of_a_word).len()
    } else if text.starts_with("::") {
        2
    } else {
        text.chars().next().map_or(0, char::len_utf8)
    }
}

fn after_first_char(text: &str) -> Option<&str> {
    text.strip_prefix(|_| true)
}

fn after_comment(text: &str) -> Option<&str> {
    if text.starts_with("//") {
        return Some(text.trim_start_matches(|c| c != '\n'));
    }
    let mut rest = text.strip_prefix("/*")?;
    while !rest.starts_with("*/") {
        rest = if rest.starts_with("/*") { after_comment(rest)? } else { after_first_char(rest)? };
    }
    rest.strip_prefix("*/")
}

fn after_literal(text: &str) -> Option<&str> {
    let text = text.strip_prefix(['b', 'c']).unwrap_or(text);
    if let Some(raw) = text.strip_prefix('r') {
        let quoted = raw.trim_start_matches('#');
        let end = format!("\"{}", "#".repeat(raw.len() - quoted.len()));
        return Some(quoted.strip_prefix('"')?.split_once(&end)?.1);
    }
    if let Some(inside) = text.strip_prefix('"') {
        return after_closing('"', inside);
    }
    let inside = text.strip_prefix('\'')?;
    if inside.starts_with('\\') {
        return after_closing('\'', inside);
    }
    // A lifetime has no closing quote.
    after_first_char(inside)?.strip_prefix('\'')
}

fn after_closing(quote: char, mut inside: &str) -> Option<&str> {
    while !inside.starts_with(quote) {
        inside = after_first_char(inside.strip_prefix('\\').unwrap_or(inside))?;
    }
    after_first_char(inside)
}
