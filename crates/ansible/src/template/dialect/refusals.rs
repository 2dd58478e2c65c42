//! What the parser would give a meaning, and Jinja gives none or another.

use minijinja::machinery::Token;

use super::tokens::{Tag, ends_of_test_names};

pub fn of(tag: &Tag<'_>, source: &str) -> Option<&'static str> {
    let bad_literal = tag.tokens.iter().find_map(|(token, span)| of_literal(token, &source[span.clone()]));
    bad_literal.or_else(|| chained_tests(tag)).or_else(|| comma_without_a_name(tag))
}

fn of_literal(token: &Token<'_>, written: &str) -> Option<&'static str> {
    match token {
        Token::Int(_) | Token::Int128(_) if has_leading_zero(written) => {
            Some("a number cannot start with 0. Quote it, or start an octal one with 0o")
        }
        Token::Int(_) | Token::Int128(_) | Token::Float(_) if lacks_a_digit(written) => {
            Some("a digit must follow `.` and `_` in a number")
        }
        Token::String(_) if written.replace(r"\\", "").contains(r"\N") => Some(r"`\N{...}` is not supported"),
        _ => None,
    }
}

fn has_leading_zero(integer: &str) -> bool {
    let significant = integer.trim_start_matches(['0', '_']);
    significant.len() < integer.len() && significant.starts_with(|c: char| c.is_ascii_digit())
}

fn lacks_a_digit(number: &str) -> bool {
    number.contains("__") || number.split('.').skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn chained_tests(tag: &Tag<'_>) -> Option<&'static str> {
    let is_another = |index: usize| matches!(tag.tokens.get(index), Some((Token::Ident("is"), _)));
    ends_of_test_names(tag.tokens).into_iter().any(is_another).then_some("tests cannot be chained with `is`")
}

fn comma_without_a_name(tag: &Tag<'_>) -> Option<&'static str> {
    let is_left_over = match (tag.keyword()?, tag.tokens) {
        ("macro", [.., (Token::Comma, _), (Token::ParenClose, _)]) | ("from", [.., (Token::Comma, _)]) => true,
        ("for", tokens) => tokens.windows(2).any(|pair| matches!(pair, [(Token::Comma, _), (Token::Ident("in"), _)])),
        _ => false,
    };
    is_left_over.then_some("a name must follow the comma")
}
