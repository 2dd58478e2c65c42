//! Rewrites what Jinja reads and minijinja's parser does not, or reads otherwise. Every line stays where it is.

mod expressions;
mod refusals;
mod statements;
mod tokens;
mod whitespace;

use minijinja::machinery::Token;
use minijinja::syntax::SyntaxConfig;
pub use statements::{BLOCK, WITHOUT_CONTEXT};
use tokens::{Edit, Tag};

use super::shared::MUTATING;

pub struct Rewritten {
    pub text: String,
    /// Those of Jinja's that it needs.
    pub extensions: Vec<&'static str>,
    /// Whether it may change a list or map in place.
    pub mutates: bool,
}

/// What Jinja does not read, though the parser would.
pub struct Refusal {
    pub why: &'static str,
    pub line: usize,
}

pub fn rewritten(source: &str, config: &SyntaxConfig) -> Result<Rewritten, Refusal> {
    let source = &whitespace::plain_inside_tags(source, config);
    let tokens = tokens::of(source, config);
    let tags = tokens::tags(&tokens);
    let mut edits = whitespace::kept_after_raw(&tokens, source, config);
    let mut open_blocks = Vec::new();
    for tag in &tags {
        if let Some(why) = refusals::of(tag, source) {
            return Err(Refusal { why, line: source[..tag.inside.start].matches('\n').count() + 1 });
        }
        edits.extend(statements::edits(tag, &mut open_blocks));
        edits.extend(expressions::edits(tag, source));
    }
    Ok(Rewritten {
        text: edited(source, edits),
        extensions: tags.iter().filter_map(needed_extension).collect(),
        mutates: tags.iter().any(names_a_mutating_method),
    })
}

fn edited(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut text = String::new();
    let mut copied = 0;
    for (span, replacement) in edits {
        text += &source[copied..span.start.max(copied)];
        text += &replacement;
        copied = span.end.max(copied);
    }
    text + &source[copied..]
}

/// The parser knows these tags always, and Jinja only with an extension.
fn needed_extension(tag: &Tag<'_>) -> Option<&'static str> {
    match tag.keyword()? {
        "do" => Some("jinja2.ext.do"),
        "break" | "continue" => Some("jinja2.ext.loopcontrols"),
        _ => None,
    }
}

fn names_a_mutating_method(tag: &Tag<'_>) -> bool {
    tag.tokens.windows(3).any(|three| match three {
        [(Token::Dot, _), (Token::Ident(name), _), (Token::ParenOpen, _)] => MUTATING.contains(name),
        [(Token::Str(name), _), (Token::BracketClose, _), (Token::ParenOpen, _)] => MUTATING.contains(name),
        _ => false,
    })
}
