//! Template text to syntax tree, once per distinct text.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use minijinja::machinery::{Token, parse, tokenize};
use minijinja::syntax::SyntaxConfig;
use parking_lot::Mutex;
use rackwright_core::value::{Map, Value, coerce, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::blocks::Block;
use super::dialect::{self, Refusal, Rewritten};
use super::tree::{Body, bodies_of};
use super::{Result, error, late_names};
use crate::python_literal;

const LONGEST_EXPRESSION: usize = 10_000;
const HEADER: &str = "#jinja2:";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// Text in a playbook or variable, where a backslash inside `{{ }}` is just a backslash.
    Inline,
    File,
    /// A file that another brings in, where a `#jinja2:` line is just text.
    Included,
    /// Written without braces.
    Expression,
    /// Likewise, and a template inside its string literals is rendered.
    Condition,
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
    /// What ends the template's own lines: `\n`, `\r` or `\r\n`. Default: the first, but on Windows the last.
    newline_sequence: Option<String>,
}

impl Syntax {
    pub(crate) fn with_usual_newline(self, usual: &str) -> Self {
        Self { newline_sequence: self.newline_sequence.or(Some(usual.into())), ..self }
    }

    pub(super) fn newline(&self) -> Result<&'static str> {
        match self.newline_sequence.as_deref() {
            None | Some("\n" | r"\n") => Ok("\n"),
            Some("\r" | r"\r") => Ok("\r"),
            Some("\r\n" | r"\r\n") => Ok("\r\n"),
            Some(_) => Err(error(r"newline_sequence needs to be one of: \n, \r or \r\n")),
        }
    }

    /// With the settings of `weaker` where it has none.
    fn over(self, weaker: &Self) -> Self {
        let weaker = weaker.clone();
        Self {
            trim_blocks: self.trim_blocks.or(weaker.trim_blocks),
            lstrip_blocks: self.lstrip_blocks.or(weaker.lstrip_blocks),
            block_start_string: self.block_start_string.or(weaker.block_start_string),
            block_end_string: self.block_end_string.or(weaker.block_end_string),
            variable_start_string: self.variable_start_string.or(weaker.variable_start_string),
            variable_end_string: self.variable_end_string.or(weaker.variable_end_string),
            comment_start_string: self.comment_start_string.or(weaker.comment_start_string),
            comment_end_string: self.comment_end_string.or(weaker.comment_end_string),
            newline_sequence: self.newline_sequence.or(weaker.newline_sequence),
        }
    }

    /// Text in which nothing opens is no template to Ansible, and keeps even its line ends.
    pub(super) fn opens_in(&self, text: &str) -> bool {
        let openings = [
            self.block_start_string.as_deref().unwrap_or("{%"),
            self.variable_start_string.as_deref().unwrap_or("{{"),
            self.comment_start_string.as_deref().unwrap_or("{#"),
        ];
        text.starts_with(HEADER) || openings.iter().any(|opening| text.contains(opening))
    }

    fn config(&self) -> Result<SyntaxConfig> {
        let or = |own: &Option<String>, usual: &str| own.clone().unwrap_or(usual.into());
        SyntaxConfig::builder()
            .trim_blocks(self.trim_blocks.unwrap_or(true))
            .lstrip_blocks(self.lstrip_blocks.unwrap_or(false))
            .block_delimiters(or(&self.block_start_string, "{%"), or(&self.block_end_string, "%}"))
            .variable_delimiters(or(&self.variable_start_string, "{{"), or(&self.variable_end_string, "}}"))
            .comment_delimiters(or(&self.comment_start_string, "{#"), or(&self.comment_end_string, "#}"))
            .build()
            .map_err(error)
    }
}

pub struct Compiled {
    pub body: Body,
    pub blocks: Vec<Block>,
    /// The reads that see no variable, because the template sets that name later.
    pub late_reads: HashSet<late_names::Offset>,
    pub form: Form,
    /// With what its header sets.
    pub syntax: Syntax,
    pub newline: &'static str,
    /// Those of Jinja's that it needs.
    pub extensions: Vec<&'static str>,
    /// Whether the text may change a list or map in place, which makes evaluating it dearer.
    pub mutates: bool,
}

impl Compiled {
    pub fn check_extensions(&self, settings: &Map) -> Result<()> {
        self.extensions.iter().try_for_each(|extension| check_extension(extension, settings))
    }
}

/// Fails unless `settings` switch on this extension of Jinja's.
pub fn check_extension(extension: &str, settings: &Map) -> Result<()> {
    let enabled = Value::from(settings.get("DEFAULT_JINJA2_EXTENSIONS")).listed();
    if enabled.contains(&extension.into()) {
        return Ok(());
    }
    Err(error(format!("Syntax error in template: a tag needs `jinja2_extensions = {extension}`")))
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
    let compiled = &*Box::leak(Box::new(compile_anew(source, form, syntax)?));
    cache.insert(source.to_owned(), compiled);
    Ok(compiled)
}

fn compile_anew(source: &str, form: Form, syntax: &Syntax) -> Result<Compiled> {
    let (header, body) = if form == Form::Included { (Syntax::default(), source) } else { split_header(source)? };
    let syntax = header.over(syntax);
    let body = body.replace("\r\n", "\n").replace('\r', "\n");
    let text = match form {
        Form::Inline => double_backslashes(&body),
        Form::File | Form::Included => body,
        Form::Expression | Form::Condition => format!("{{{{ {body} }}}}"),
    };
    let config = syntax.config()?;
    check_length(&text, &config)?;
    let fault = |why: &str, line: usize| match form {
        Form::File | Form::Included => error(format!("Syntax error in template: {why} on line {line}")),
        _ => error(format!("Syntax error in template: {why} in {:?}", secret::redact(source))),
    };
    let Rewritten { text, extensions, mutates } =
        dialect::rewritten(&text, &config).map_err(|Refusal { why, line }| fault(why, line))?;
    let tree = parse(text.leak(), "template", config)
        .map_err(|why| fault(why.detail().unwrap_or("cannot be parsed"), why.line().unwrap_or(1)))?;
    let tree = &*Box::leak(Box::new(tree));
    let body = bodies_of(tree).into_iter().next().unwrap_or_default();
    let blocks = Block::all_in(body);
    let mut names = HashSet::new();
    if let Some(again) = blocks.iter().find(|block| !names.insert(block.name)) {
        return Err(error(format!("Syntax error in template: the block `{}` is defined twice", again.name)));
    }
    let late_reads = late_names::reads_in(body);
    Ok(Compiled { body, blocks, late_reads, form, newline: syntax.newline()?, syntax, extensions, mutates })
}

/// The parser bounds nesting, but `1 + 1 + ...` makes a tree as deep as it is long.
fn check_length(text: &str, config: &SyntaxConfig) -> Result<()> {
    if text.len() <= LONGEST_EXPRESSION {
        return Ok(());
    }
    let mut length = 0;
    for (token, _) in tokenize(text, false, config.clone()).map_while(|token| token.ok()) {
        let starts_anew = matches!(token, Token::VariableStart | Token::BlockStart | Token::TemplateData(_));
        length = if starts_anew { 0 } else { length + 1 };
        if length > LONGEST_EXPRESSION {
            return Err(error(format!("an expression has more than {LONGEST_EXPRESSION} tokens, the limit")));
        }
    }
    Ok(())
}

fn split_header(source: &str) -> Result<(Syntax, &str)> {
    let Some(rest) = source.strip_prefix(HEADER) else { return Ok((Syntax::default(), source)) };
    let (header, body) = rest.split_once('\n').ok_or_else(|| error("the #jinja2 header needs a line end after it"))?;
    let mut settings = Map::new();
    for setting in header.split(',') {
        let known = setting.split_once(':').filter(|(name, _)| coerce::field_names::<Syntax>().contains(&name.trim()));
        let (name, written) =
            known.ok_or_else(|| error(format!("the #jinja2 setting `{}` is not supported", setting.trim())))?;
        settings.insert(name.trim().into(), header_value(name.trim(), written.trim())?);
    }
    Ok((coerce::from_value(&Value::from(settings)).map_err(error)?, body))
}

/// Ansible reads it as Python, and converts nothing.
fn header_value(name: &str, written: &str) -> Result<Value> {
    let is_flag = ["trim_blocks", "lstrip_blocks"].contains(&name);
    match python_literal::parse(written) {
        Some(flag @ Value::Bool(_)) if is_flag => Ok(flag),
        Some(text @ Value::Text(_)) if !is_flag => Ok(text),
        _ => {
            let wanted = if is_flag { "True or False, without quotes" } else { "text in quotes" };
            Err(error(format!("the #jinja2 setting `{name}` must be {wanted}, not {written}")))
        }
    }
}

/// Doubles the backslashes in the string literals of `{{ }}`, so that the parser's unescaping gives them back.
fn double_backslashes(source: &str) -> String {
    let mut out = String::new();
    let mut rest = source;
    while rest.contains('\\')
        && let Some(opening) = rest.find("{{")
    {
        if let Some(end) = end_of_raw_block(rest, opening) {
            out.push_str(&rest[..end]);
            rest = &rest[end..];
        } else {
            out.push_str(&rest[..opening]);
            rest = copy_expression(&rest[opening..], &mut out);
        }
    }
    out + rest
}

/// Copies the `{{ }}` that `text` starts with, doubling as it goes, and gives what follows.
fn copy_expression<'a>(text: &'a str, out: &mut String) -> &'a str {
    let mut quote = None;
    let mut escaped = false;
    let mut braces = 0_usize;
    let mut chars = text.chars();
    for c in chars.by_ref() {
        out.push(c);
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
    chars.as_str()
}

/// Where the `{% raw %}` block ends that `at` lies in.
fn end_of_raw_block(text: &str, at: usize) -> Option<usize> {
    let (_, last_tag) = text[..at].rsplit_once("{%")?;
    if !last_tag.trim_start_matches(['-', '+', ' ']).starts_with("raw") {
        return None;
    }
    Some(at + text[at..].find("endraw")?)
}
