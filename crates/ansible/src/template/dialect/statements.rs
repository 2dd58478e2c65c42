//! Rewrites statements.

use minijinja::machinery::Token;

use super::expressions::brackets_for_a_tuple;
use super::tokens::{Edit, Tag, Tokens, outermost};

/// The parser drops `with context` and `without context`. So the name of a template that is to see no variables is put
/// into a map, under this key.
pub const WITHOUT_CONTEXT: &str = "without context";

/// The parser drops `scoped`, and takes no block in a macro. So a block becomes a `with` that sets this to its name.
pub const BLOCK: &str = "__block__";

const WITH_A_BODY: [&str; 10] = ["if", "elif", "else", "for", "block", "macro", "call", "filter", "set", "autoescape"];

/// `open_blocks` has the names of the blocks around the tag.
pub fn edits<'a>(tag: &Tag<'a>, open_blocks: &mut Vec<&'a str>) -> Vec<Edit> {
    let Some(keyword) = tag.keyword() else { return Vec::new() };
    let (tokens, colon) = match tag.tokens {
        // As in Python, a colon may stand before a body.
        [tokens @ .., (Token::Colon, colon)] if WITH_A_BODY.contains(&keyword) => (tokens, Some(colon.clone())),
        tokens => (tokens, None),
    };
    let mut edits = match keyword {
        "if" | "elif" => brackets_for_a_tuple(&tokens[1..]),
        "for" => iterated(tokens).map(brackets_for_a_tuple).unwrap_or_default(),
        "block" => start_of_block(tokens, open_blocks),
        "endblock" => end_of_block(tokens, open_blocks),
        _ => loaded_without_context(tokens).map(mark_as_apart).unwrap_or_default(),
    };
    edits.extend(colon.map(|colon| (colon, " ".into())));
    edits
}

/// `block a scoped` becomes `with __block__ = 'a', scoped = true`.
fn start_of_block<'a>(tokens: &Tokens<'a>, open_blocks: &mut Vec<&'a str>) -> Vec<Edit> {
    let [(_, keyword), (Token::Ident(name), name_span), options @ ..] = tokens else { return Vec::new() };
    open_blocks.push(name);
    let mut edits = vec![(keyword.clone(), "with".into()), (name_span.clone(), format!("{BLOCK} = '{name}'"))];
    for (option, span) in options {
        if let Token::Ident(option @ ("scoped" | "required")) = option {
            edits.push((span.clone(), format!(", {option} = true")));
        }
    }
    edits
}

/// One that names another block stays, so that the parser refuses it.
fn end_of_block(tokens: &Tokens<'_>, open_blocks: &mut Vec<&str>) -> Vec<Edit> {
    match (tokens, open_blocks.pop()) {
        ([(_, keyword)], Some(_)) => vec![(keyword.clone(), "endwith".into())],
        ([(_, keyword), (Token::Ident(name), name_span)], Some(open)) if *name == open => {
            vec![(keyword.clone(), "endwith".into()), (name_span.clone(), " ".into())]
        }
        _ => Vec::new(),
    }
}

/// What a `for` goes through.
fn iterated<'a, 's>(tag: &'a Tokens<'s>) -> Option<&'a Tokens<'s>> {
    let rest = &tag[outermost(tag, |token| matches!(token, Token::Ident("in")))? + 1..];
    let end = outermost(rest, |token| matches!(token, Token::Ident("if" | "recursive")));
    Some(&rest[..end.unwrap_or(rest.len())])
}

/// The name of the template, if the tag loads one that sees no variables. For an import, that is the default.
fn loaded_without_context<'a, 's>(tag: &'a Tokens<'s>) -> Option<&'a Tokens<'s>> {
    let [(Token::Ident(keyword @ ("import" | "from" | "include")), _), rest @ ..] = tag else { return None };
    let has_context = match rest {
        [.., (Token::Ident("with"), _), (Token::Ident("context"), _)] => true,
        [.., (Token::Ident("without"), _), (Token::Ident("context"), _)] => false,
        _ => *keyword == "include",
    };
    let end = outermost(rest, |token| matches!(token, Token::Ident("as" | "import" | "ignore" | "without")))?;
    (!has_context).then(|| &rest[..end])
}

fn mark_as_apart(name: &Tokens<'_>) -> Vec<Edit> {
    let (Some((_, first)), Some((_, last))) = (name.first(), name.last()) else { return Vec::new() };
    vec![(first.start..first.start, format!(" {{'{WITHOUT_CONTEXT}': (")), (last.end..last.end, ")} ".into())]
}
