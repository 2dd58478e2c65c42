//! Rewrites operators and literals.

use std::ops::Range;

use minijinja::machinery::Token;

use super::tokens::{Edit, Tag, Tokens, ends_of_test_names, outermost};

pub fn edits(tag: &Tag<'_>, source: &str) -> Vec<Edit> {
    let mut edits = tests_before_a_sign(tag.tokens);
    if !tag.is_statement {
        edits.extend(brackets_for_a_tuple(tag.tokens));
    }
    edits.extend(unary_pluses(tag.tokens));
    edits.extend(python_escapes(tag.tokens, source));
    edits
}

/// In `a is odd + 1`, the test has no argument.
fn tests_before_a_sign(tokens: &Tokens<'_>) -> Vec<Edit> {
    let after_names = ends_of_test_names(tokens).into_iter().filter_map(|index| tokens.get(index));
    let signs = after_names.filter(|(token, _)| matches!(token, Token::Plus | Token::Minus));
    signs.map(|(_, sign)| (sign.start..sign.start, "()".into())).collect()
}

/// `a, b` becomes `(a, b)`.
pub fn brackets_for_a_tuple(tokens: &Tokens<'_>) -> Vec<Edit> {
    match tokens {
        [(_, first), .., (_, last)] if outermost(tokens, |token| matches!(token, Token::Comma)).is_some() => {
            vec![(first.start..first.start, "(".into()), (last.end..last.end, ")".into())]
        }
        _ => Vec::new(),
    }
}

/// `+a` becomes `- -a`.
fn unary_pluses(tag: &Tokens<'_>) -> Vec<Edit> {
    let ends_an_operand = |token: &Token<'_>| match token {
        Token::Ident(word) => !["and", "or", "not", "if", "elif", "else", "in"].contains(word),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
        other => matches!(other, Token::ParenClose | Token::BracketClose | Token::BraceClose),
    };
    let is_unary =
        |index: usize| matches!(tag[index].0, Token::Plus) && (index == 0 || !ends_an_operand(&tag[index - 1].0));
    (0..tag.len()).filter(|index| is_unary(*index)).map(|index| (tag[index].1.clone(), " - -".into())).collect()
}

/// Python has `\a`, `\v` and `\U`, and keeps the backslash of `\/`.
fn python_escapes(tag: &Tokens<'_>, source: &str) -> Vec<Edit> {
    let respelt =
        |part: &str| without_long_escapes(part).replace(r"\a", r"\x07").replace(r"\v", r"\x0b").replace(r"\/", r"\\/");
    let escaped = tag.iter().filter(|(token, _)| matches!(token, Token::String(_)));
    let edit = |span: &Range<usize>| source[span.clone()].split(r"\\").map(respelt).collect::<Vec<_>>().join(r"\\");
    escaped.map(|(_, span)| (span.clone(), edit(span))).collect()
}

/// Spells each `\U` with `\u`. A faulty one stays faulty, so that the parser refuses it.
fn without_long_escapes(literal: &str) -> String {
    let mut pieces = literal.split(r"\U");
    let mut respelt = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let number = piece.get(..8).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let Some(character) = number.and_then(char::from_u32) else {
            respelt.extend([r"\u?", piece]);
            continue;
        };
        respelt.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\u{unit:04x}")));
        respelt.push_str(&piece[8..]);
    }
    respelt
}
