//! Where Jinja treats whitespace otherwise.

use std::borrow::Cow;

use minijinja::machinery::Token;
use minijinja::syntax::SyntaxConfig;

use super::tokens::{self, Edit, Tokens};

/// Any Unicode space may stand between tokens, such as the no-break space that some keyboards give after a brace.
pub fn plain_inside_tags<'a>(source: &'a str, config: &SyntaxConfig) -> Cow<'a, str> {
    let is_exotic = |c: char| c.is_whitespace() && !c.is_ascii_whitespace();
    if !source.contains(is_exotic) {
        return source.into();
    }
    // Each byte stays in its place, so the tokens of this text also tell where those of the source are.
    let same_length = |c: char| if is_exotic(c) { " ".repeat(c.len_utf8()) } else { c.into() };
    let blanked: String = source.chars().map(same_length).collect();
    let mut text = source.to_owned();
    for tag in tokens::tags(&tokens::of(&blanked, config)) {
        let starts = [tag.inside.start].into_iter().chain(tag.tokens.iter().map(|(_, span)| span.end));
        let ends = tag.tokens.iter().map(|(_, span)| span.start).chain([tag.inside.end]);
        for (start, end) in starts.zip(ends) {
            text.replace_range(start..end, &blanked[start..end]);
        }
    }
    text.into()
}

/// `trim_blocks` leaves the line end after `{% raw %}`, so that tag becomes `{% raw +%}`.
pub fn kept_after_raw(tokens: &Tokens<'_>, source: &str, config: &SyntaxConfig) -> Vec<Edit> {
    let (opening, closing) = config.block_delimiters();
    let edit = |start_of_text: usize| {
        let unclosed = source[..start_of_text].strip_suffix('\n')?.strip_suffix(closing)?;
        let before_word = unclosed.trim_end().strip_suffix("raw")?.trim_end();
        let is_raw = before_word.trim_end_matches(['-', '+']).ends_with(opening);
        is_raw.then(|| (unclosed.len()..unclosed.len(), "+".to_owned()))
    };
    let texts = tokens.iter().filter(|(token, _)| matches!(token, Token::TemplateData(_)));
    texts.filter_map(|(_, span)| edit(span.start)).collect()
}
