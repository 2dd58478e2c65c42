//! A template's tokens, tag by tag.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

/// Tokens, each with its place in the text.
pub type Tokens<'a> = [(Token<'a>, Range<usize>)];
/// What to put in a place.
pub type Edit = (Range<usize>, String);

/// Up to the first fault, which is for the parser to report.
pub fn of<'a>(source: &'a str, config: &SyntaxConfig) -> Vec<(Token<'a>, Range<usize>)> {
    let tokens = tokenize(source, false, config.clone()).map_while(Result::ok);
    tokens.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize)).collect()
}

/// One `{{ }}` or `{% %}`.
pub struct Tag<'a> {
    pub is_statement: bool,
    /// Those between the delimiters.
    pub tokens: &'a Tokens<'a>,
    pub inside: Range<usize>,
}

pub fn tags<'a>(tokens: &'a Tokens<'a>) -> Vec<Tag<'a>> {
    let mut tags = Vec::new();
    let mut opening = 0;
    for (index, (token, span)) in tokens.iter().enumerate() {
        match token {
            Token::VariableStart | Token::BlockStart => opening = index,
            Token::VariableEnd | Token::BlockEnd => tags.push(Tag {
                is_statement: matches!(token, Token::BlockEnd),
                tokens: &tokens[opening + 1..index],
                inside: tokens[opening].1.end..span.start,
            }),
            _ => {}
        }
    }
    tags
}

impl Tag<'_> {
    /// The word that a statement starts with.
    pub fn keyword(&self) -> Option<&str> {
        match self.tokens {
            [(Token::Ident(word), _), ..] if self.is_statement => Some(word),
            _ => None,
        }
    }
}

/// The first token outside all brackets that passes `test`.
pub fn outermost(tokens: &Tokens<'_>, test: impl Fn(&Token<'_>) -> bool) -> Option<usize> {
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

/// The index after the name of each test, such as `is not ansible.builtin.match`.
pub fn ends_of_test_names(tokens: &Tokens<'_>) -> Vec<usize> {
    let token = |index: usize| tokens.get(index).map(|(token, _)| token);
    let is_test = |index: &usize| {
        matches!(token(*index), Some(Token::Ident("is"))) && !matches!(token(index.wrapping_sub(1)), Some(Token::Dot))
    };
    let end_of_name = |is: usize| {
        let mut end = if matches!(token(is + 1), Some(Token::Ident("not"))) { is + 3 } else { is + 2 };
        while matches!(token(end), Some(Token::Dot)) {
            end += 2;
        }
        end
    };
    (0..tokens.len()).filter(is_test).map(end_of_name).collect()
}
