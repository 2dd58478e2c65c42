//! Template text to syntax tree, once per distinct text.

use std::collections::HashMap;
use std::sync::LazyLock;

use minijinja::machinery::{Token, ast, parse, tokenize};
use minijinja::syntax::SyntaxConfig;
use parking_lot::Mutex;
use rackwright_core::value::{Map, Value, coerce, secret, words};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Result, error, methods};

const LONGEST_EXPRESSION: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// Text in a playbook or variable, where a backslash inside `{{ }}` is just a backslash.
    Inline,
    File,
    /// A condition, written without braces.
    Expression,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub struct Syntax {
    /// Remove the first newline after a block. Default true.
    trim_blocks: Option<bool>,
    /// Remove the spaces before a block.
    lstrip_blocks: Option<bool>,
    block_start_string: Option<String>,
    block_end_string: Option<String>,
    variable_start_string: Option<String>,
    variable_end_string: Option<String>,
    comment_start_string: Option<String>,
    comment_end_string: Option<String>,
}

impl Syntax {
    fn config(&self, header: &Self) -> Result<SyntaxConfig> {
        let pick = |field: fn(&Self) -> &Option<String>, default: &str| {
            field(header).clone().or(field(self).clone()).unwrap_or(default.into())
        };
        SyntaxConfig::builder()
            .trim_blocks(header.trim_blocks.or(self.trim_blocks).unwrap_or(true))
            .lstrip_blocks(header.lstrip_blocks.or(self.lstrip_blocks).unwrap_or(false))
            .block_delimiters(pick(|s| &s.block_start_string, "{%"), pick(|s| &s.block_end_string, "%}"))
            .variable_delimiters(pick(|s| &s.variable_start_string, "{{"), pick(|s| &s.variable_end_string, "}}"))
            .comment_delimiters(pick(|s| &s.comment_start_string, "{#"), pick(|s| &s.comment_end_string, "#}"))
            .build()
            .map_err(error)
    }
}

pub struct Compiled {
    pub tree: ast::Stmt<'static>,
    pub syntax: Syntax,
    /// Whether the text may change a list or map in place, which makes evaluating it dearer.
    pub mutates: bool,
}

type Cache = HashMap<(Form, Syntax), HashMap<String, &'static Compiled>>;

/// Only text that an author wrote is compiled, so the trees are few and can live as long as the process.
pub fn compile(source: &str, form: Form, syntax: &Syntax) -> Result<&'static Compiled> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let mut cache = CACHE.lock();
    let cache = cache.entry((form, syntax.clone())).or_default();
    if let Some(compiled) = cache.get(source) {
        return Ok(compiled);
    }
    let (header, body) = split_header(source)?;
    let body = body.replace("\r\n", "\n");
    let text = match form {
        Form::Inline => double_backslashes(&body),
        Form::File => body,
        Form::Expression => format!("{{{{ {body} }}}}"),
    };
    let mutates = methods::MUTATING.iter().any(|method| text.contains(&format!(".{method}(")));
    let config = syntax.config(&header)?;
    check_length(&text, &config)?;
    let tree = parse(text.leak(), "template", config).map_err(|fault| {
        let place = match form {
            Form::File => format!("on line {}", fault.line().unwrap_or(1)),
            _ => format!("in {:?}", secret::redact(source)),
        };
        error(format!("Syntax error in template: {} {place}", fault.detail().unwrap_or("cannot be parsed")))
    })?;
    let compiled = &*Box::leak(Box::new(Compiled { tree, syntax: syntax.clone(), mutates }));
    cache.insert(source.to_owned(), compiled);
    Ok(compiled)
}

/// The parser bounds nesting, but `1 + 1 + ...` makes a tree as deep as it is long.
fn check_length(text: &str, config: &SyntaxConfig) -> Result<()> {
    let mut length = 0;
    for (token, _) in (text.len() > LONGEST_EXPRESSION)
        .then(|| tokenize(text, false, config.clone()).map_while(|token| token.ok()))
        .into_iter()
        .flatten()
    {
        length = if matches!(token, Token::VariableStart | Token::BlockStart) { 0 } else { length + 1 };
        if length > LONGEST_EXPRESSION {
            return Err(error(format!("an expression has more than {LONGEST_EXPRESSION} tokens, the limit")));
        }
    }
    Ok(())
}

fn split_header(source: &str) -> Result<(Syntax, &str)> {
    let Some((header, body)) = source.strip_prefix("#jinja2:").and_then(|rest| rest.split_once('\n')) else {
        return Ok((Syntax::default(), source));
    };
    let mut settings = Map::new();
    for setting in header.split(',') {
        let known = setting.split_once(':').filter(|(name, _)| coerce::field_names::<Syntax>().contains(&name.trim()));
        let (name, value) =
            known.ok_or_else(|| error(format!("the #jinja2 setting `{}` is not supported", setting.trim())))?;
        settings.insert(name.trim().into(), words::unquote(value.trim()).into());
    }
    Ok((coerce::from_value(&Value::from(settings)).map_err(error)?, body))
}

/// Doubles the backslashes in the string literals of `{{ }}`, so that the parser's unescaping gives them back.
fn double_backslashes(source: &str) -> String {
    let mut out = String::new();
    let mut rest = source;
    while let Some(opening) = rest.find("{{").filter(|_| rest.contains('\\')) {
        if let Some(end) = end_of_raw_block(rest, opening) {
            out.push_str(&rest[..end]);
            rest = &rest[end..];
            continue;
        }
        out.push_str(&rest[..opening]);
        let (mut quote, mut escaped, mut braces, mut length) = (None, false, 0_usize, 0);
        for c in rest[opening..].chars() {
            out.push(c);
            length += c.len_utf8();
            match (quote, c) {
                (Some(_), '\\') => out.push('\\'),
                (Some(open), _) if open == c && escaped => out.insert(out.len() - 1, '\\'),
                (Some(open), _) if open == c => quote = None,
                (None, '"' | '\'') => quote = Some(c),
                (None, '{') => braces += 1,
                (None, '}') => braces -= 1,
                _ => {}
            }
            escaped = c == '\\' && !escaped;
            if braces == 0 {
                break;
            }
        }
        rest = &rest[opening + length..];
    }
    out + rest
}

/// Where the `{% raw %}` block ends that `at` lies in.
fn end_of_raw_block(text: &str, at: usize) -> Option<usize> {
    let last_tag = text[..at].rsplit_once("{%")?.1.trim_start_matches(['-', '+', ' ']);
    last_tag.starts_with("raw").then(|| text[at..].find("endraw"))?.map(|end| at + end)
}
