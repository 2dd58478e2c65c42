//! Rewrites what Jinja reads and minijinja's parser does not, or reads otherwise. Every line stays where it is.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

type Tag<'a> = [(Token<'a>, Range<usize>)];
type Edit = (Range<usize>, String);

/// The parser drops `with context` and `without context`. So the name of a template that is to see no variables is put
/// into a map, under this key.
pub const WITHOUT_CONTEXT: &str = "without context";

pub fn rewritten(source: &str, config: &SyntaxConfig) -> String {
    if !source.contains([',', '+', '\\']) && !source.contains("import") && !source.contains("context") {
        return source.to_owned();
    }
    let tokens = tokenize(source, false, config.clone()).map_while(Result::ok);
    let tokens: Vec<_> =
        tokens.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize)).collect();
    let is_delimiter = |token: &Token<'_>| {
        matches!(token, Token::VariableStart | Token::VariableEnd | Token::BlockStart | Token::BlockEnd)
    };
    let mut edits = Vec::new();
    let mut start = 0;
    for (index, (token, _)) in tokens.iter().enumerate().filter(|(_, (token, _))| is_delimiter(token)) {
        let tag = &tokens[start..index];
        match token {
            Token::VariableEnd => edits.extend(brackets_for_a_tuple(tag)),
            Token::BlockEnd => {
                edits.extend(iterated(tag).into_iter().flat_map(brackets_for_a_tuple));
                edits.extend(loaded_without_context(tag).into_iter().flat_map(mark_as_apart));
            }
            _ => {}
        }
        edits.extend(unary_pluses(tag));
        edits.extend(python_escapes(tag, source));
        start = index + 1;
    }
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut text = source.to_owned();
    for (span, replacement) in edits.into_iter().rev() {
        text.replace_range(span, &replacement);
    }
    text
}

/// The parser knows these tags always, and Jinja only with an extension.
pub fn needed_extensions(source: &str, config: &SyntaxConfig) -> Vec<&'static str> {
    let tokens: Vec<_> =
        tokenize(source, false, config.clone()).map_while(Result::ok).map(|(token, _)| token).collect();
    let extension = |pair: &[Token<'_>]| match pair {
        [Token::BlockStart, Token::Ident("do")] => Some("jinja2.ext.do"),
        [Token::BlockStart, Token::Ident("break" | "continue")] => Some("jinja2.ext.loopcontrols"),
        _ => None,
    };
    tokens.windows(2).filter_map(extension).collect()
}

/// The first token outside all brackets that passes `test`.
fn outermost(tokens: &Tag<'_>, test: impl Fn(&Token<'_>) -> bool) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|(token, _)| {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            _ => {}
        }
        depth == 0 && test(token)
    })
}

/// What a `for` goes through.
fn iterated<'a, 's>(tag: &'a Tag<'s>) -> Option<&'a Tag<'s>> {
    let [(Token::Ident("for"), _), ..] = tag else { return None };
    let rest = &tag[outermost(tag, |token| matches!(token, Token::Ident("in")))? + 1..];
    let end = outermost(rest, |token| matches!(token, Token::Ident("if" | "recursive")));
    Some(&rest[..end.unwrap_or(rest.len())])
}

/// The name of the template, if the tag loads one that sees no variables. For an import, that is the default.
fn loaded_without_context<'a, 's>(tag: &'a Tag<'s>) -> Option<&'a Tag<'s>> {
    let [(Token::Ident(keyword @ ("import" | "from" | "include")), _), rest @ ..] = tag else { return None };
    let has_context = match rest {
        [.., (Token::Ident("with"), _), (Token::Ident("context"), _)] => true,
        [.., (Token::Ident("without"), _), (Token::Ident("context"), _)] => false,
        _ => *keyword == "include",
    };
    let end = outermost(rest, |token| matches!(token, Token::Ident("as" | "import" | "ignore" | "without")))?;
    (!has_context).then(|| &rest[..end])
}

fn mark_as_apart(name: &Tag<'_>) -> Vec<Edit> {
    let (Some((_, first)), Some((_, last))) = (name.first(), name.last()) else { return Vec::new() };
    vec![(first.start..first.start, format!(" {{'{WITHOUT_CONTEXT}': (")), (last.end..last.end, ")} ".into())]
}

/// `a, b` becomes `(a, b)`.
fn brackets_for_a_tuple(tokens: &Tag<'_>) -> Vec<Edit> {
    match tokens {
        [(_, first), .., (_, last)] if outermost(tokens, |token| matches!(token, Token::Comma)).is_some() => {
            vec![(first.start..first.start, "(".into()), (last.end..last.end, ")".into())]
        }
        _ => Vec::new(),
    }
}

/// `+a` becomes `- -a`.
fn unary_pluses(tag: &Tag<'_>) -> Vec<Edit> {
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
fn python_escapes(tag: &Tag<'_>, source: &str) -> Vec<Edit> {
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
