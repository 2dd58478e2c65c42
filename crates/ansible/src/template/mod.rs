//! Jinja as ansible-core 2.19 evaluates it. minijinja parses; evaluation is ours, because results keep their type
//! and their marks.
//!
//! Start with [`Templar::render`]. `compile` makes a syntax tree, `render` walks it, and that calls the tables of
//! [`function::Function`]s in `filters`, `jinja_tests`, `methods`, `lookups` and `globals`. Any of these may read a
//! variable that is a template in turn. That recursion always leads through [`Templar`], so it is defined here, and
//! the modules below need no circle among themselves.

mod about_file;
mod access;
mod blocks;
mod bridged;
mod budget;
mod comparison;
mod compile;
mod dates;
mod dialect;
mod failure;
pub(crate) mod filters;
mod formatting;
pub mod function;
mod globals;
mod jinja_tests;
mod late_names;
pub(crate) mod lookups;
mod markup;
mod methods;
mod network;
mod objects;
mod operators;
mod outline;
pub mod regex;
mod render;
mod scope;
mod shared;
mod slice;
mod surroundings;
mod tree;
pub mod uses;
mod variables;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bridged::Chosen;
pub(crate) use bridged::Reader;
use compile::Form;
pub use compile::Syntax;
pub(crate) use compile::check_extension;
pub use failure::{Result, error};
use function::Function;
pub use lookups::has_lookup;
pub use objects::AllHosts;
pub(crate) use objects::AllVariables;
use objects::NoElse;
use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Map, MapExt, Object, Sequence, Text, Value, map, secret, suggestion};
pub use surroundings::Surroundings;
pub use variables::{Overlay, Variables};

use crate::bridge::Kind;

const DEEPEST_VARIABLE_CHAIN: usize = 100;
/// One text may be reached again for another host, through `hostvars`, but not without end.
const MOST_RETURNS_TO_A_TEXT: usize = 3;

/// Renders templates with one set of variables.
#[derive(Clone)]
pub struct Templar<'a> {
    pub variables: &'a dyn Variables,
    pub surroundings: &'a Surroundings,
    pub search_path: &'a [PathBuf],
    /// The texts that are being rendered, outermost first.
    rendering: Rc<RefCell<Vec<Text>>>,
}

impl<'a> Templar<'a> {
    pub fn new(variables: &'a dyn Variables, surroundings: &'a Surroundings, search_path: &'a [PathBuf]) -> Self {
        Self { variables, surroundings, search_path, rendering: Rc::default() }
    }

    pub fn with<'b>(&'b self, variables: &'b dyn Variables) -> Templar<'b> {
        Templar { variables, ..self.clone() }
    }

    /// Renders every template in `value`. The result has no gaps but unknown values, and `omit` if that is all it is.
    pub fn render(&self, value: &Value) -> Result {
        match self.expand(value) {
            omitted if omitted.is_omit() => Ok(omitted),
            expanded => self.result(&expanded),
        }
    }

    /// What a template has given, as a variable can hold it.
    fn result(&self, value: &Value) -> Result {
        let finished = self.finish(value).map_err(|gap| self.with_suggestion(gap))?;
        for (kind, remedy) in [("range", "| list"), ("timedelta", "| string"), (NoElse.type_name(), "else ''")] {
            if finished.holds_special(|inner| inner.type_name() == kind) {
                return Err(error(format!("Type '{kind}' is unsupported for variable storage. Add `{remedy}`")));
            }
        }
        Ok(operators::as_lists(&finished, Sequence::is_tuple))
    }

    /// Only for an error: most undefined values meet a `default`, and the search takes time.
    fn with_suggestion(&self, gap: Gap) -> Gap {
        if let Gap::Undefined(why) = &gap
            && let Some(name) = why.strip_prefix('\'').and_then(|rest| rest.strip_suffix("' is undefined"))
        {
            return Gap::Undefined(format!("{why}{}", suggestion(name, self.variables.names())));
        }
        gap
    }

    /// Renders a value that has to be known now. `omit` gives null.
    pub fn render_known(&self, value: &Value) -> Result {
        let rendered = known(self.render(value)?)?;
        Ok(if rendered.as_gap().is_some() { Value::Null } else { rendered })
    }

    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        let Some(raw) = self.variables.get(name) else { return Ok(None) };
        Ok(Some(secret::mark_by_name(name, &self.render(&raw)?)))
    }

    /// Evaluates an expression written without braces.
    pub fn expression(&self, source: &str) -> Result {
        self.evaluate(source, Form::Expression)
    }

    fn evaluate(&self, source: &str, form: Form) -> Result {
        let compiled = compile::compile(source, form, &Syntax::default())?;
        self.result(&render::render(self, compiled).unwrap_or_else(Value::from))
    }

    pub fn condition(&self, condition: &Value) -> Result<bool> {
        let may_be_broken = self.surroundings.settings.get("ALLOW_BROKEN_CONDITIONALS").is_some_and(Value::truthy);
        let unwrapped = match condition {
            Value::Text(text) if is_all_template(text.trim()) => self.render(&text.part(text.trim()).into())?,
            other => other.clone(),
        };
        let result = match unwrapped {
            _ if unwrapped.is_null() || unwrapped.as_str().is_some_and(|text| text.trim().is_empty()) => {
                return if may_be_broken {
                    Ok(true)
                } else {
                    Err(error("Empty conditional expressions are not allowed."))
                };
            }
            Value::Text(text) if text.position().is_none() => {
                return Err(error("untrusted template or expression: a condition cannot come from data"));
            }
            Value::Text(text) => self.evaluate(&text, Form::Condition)?,
            other => other,
        };
        match result {
            Value::Bool(result) => Ok(result),
            Value::Gap(gap) => Err((*gap).clone()),
            other if may_be_broken => Ok(other.truthy()),
            other => Err(error(format!(
                "Conditional result ({}) was derived from value of type '{}'. Conditionals must have a boolean result.",
                Value::from(other.truthy()),
                other.type_name()
            ))),
        }
    }

    /// Renders a template file. Its `#jinja2:` header, if any, outranks `syntax`.
    pub fn render_file(&self, path: &Path, syntax: &Syntax, extra: &Map) -> Result {
        let content = files::read_parsed(path).map_err(error)?;
        let is_vault = Vault::is_encrypted(&content);
        let plain = self.surroundings.vault.open(content).map_err(error)?;
        let source = String::from_utf8(plain).map_err(error)?;
        let mut own = about_file::variables(path, self.surroundings.gate.is_dry_run())?;
        if self.variables.get("ansible_managed").is_none() {
            own.set("ansible_managed", about_file::managed_notice(&self.surroundings.settings, &own)?);
        }
        own.extend(extra.clone());
        let variables = Overlay(&own, self.variables);
        let search_path = [self.search_path, &[files::parent(path).to_owned()]].concat();
        let templar = Templar { search_path: &search_path, ..self.with(&variables) };
        let in_file = |gap| match gap {
            Gap::Error(message) => Gap::Error(format!("{}: {message}", path.display())),
            other => other,
        };
        syntax.newline()?;
        let rendered = if syntax.opens_in(&source) {
            templar.render_source(&Text::new(source), Form::File, syntax).map_err(in_file)?
        } else {
            source.into()
        };
        let rendered = if is_vault { secret::mark(&rendered) } else { rendered };
        self.result(&rendered)
    }

    /// The items of a `with_<name>` loop. `first_found` looks under `kind`, and passes over what is undefined.
    pub fn loop_items(&self, name: &str, terms: &Value, kind: &str) -> Result {
        let items = if name.ends_with("first_found") {
            let terms = self.expand(terms);
            failure::usable(&terms)?;
            lookups::run(self, name, terms.listed(), map! { "kind" => kind })?
        } else {
            let terms = self.render_known(terms)?;
            // Even null is one term.
            let terms = terms.as_list().map_or_else(|| vec![terms.clone()], <[Value]>::to_vec);
            lookups::run(self, name, terms, Map::new())?
        };
        known(self.result(&items)?)
    }

    fn filter<'n>(&self, name: &'n str) -> Result<Chosen<'n>> {
        bridged::choose(self, Kind::Filter, name, filters::find)
    }

    fn test<'n>(&self, name: &'n str) -> Result<Chosen<'n>> {
        bridged::choose(self, Kind::Test, name, jinja_tests::find)
    }

    fn lookup<'n>(&self, name: &'n str) -> Result<Chosen<'n>> {
        bridged::choose(self, Kind::Lookup, name, lookups::find)
    }

    fn render_source(&self, text: &Text, form: Form, syntax: &Syntax) -> Result {
        if self.is_endless(text) {
            return Err(error(format!("Recursive loop detected in template: {:?}", Value::from(text.clone()))));
        }
        self.rendering.borrow_mut().push(text.clone());
        let rendered = compile::compile(text, form, syntax).and_then(|compiled| {
            Ok(with_trailing_newlines_of(text, render::render(self, compiled)?, compiled.newline))
        });
        self.rendering.borrow_mut().pop();
        rendered
    }

    fn is_endless(&self, text: &Text) -> bool {
        let rendering = self.rendering.borrow();
        rendering.len() > DEEPEST_VARIABLE_CHAIN
            || rendering.iter().filter(|outer| outer.is_same(text)).count() > MOST_RETURNS_TO_A_TEXT
    }

    /// Renders the templates in `value`, leaving a gap where one fails.
    fn expand(&self, value: &Value) -> Value {
        expand_with(value, &mut |text| {
            let rendered = self.render_source(text, Form::Inline, &Syntax::default()).unwrap_or_else(Value::from);
            if secret::holds_secret(&text.clone().into()) { secret::mark(&rendered) } else { rendered }
        })
    }

    /// Turns a template's result into plain data: drops what is omitted, and fails on what is undefined.
    fn finish(&self, value: &Value) -> Result {
        let kept = without_omitted(&self.defined(value)?)?;
        failure::check_keys(&kept)?;
        Ok(kept)
    }

    /// The value for something that reads all of it, so all must be defined and known. `omit` is a value until the end.
    fn complete(&self, value: &Value) -> Result {
        known(self.defined(value)?)
    }

    fn defined(&self, value: &Value) -> Result {
        match value {
            _ if !value.holds_special(|leaf| matches!(leaf, Value::Gap(_) | Value::Object(_))) => Ok(value.clone()),
            Value::List(items) => {
                Ok(items.kind().of(items.iter().map(|item| self.defined(item)).collect::<Result<Vec<_>>>()?))
            }
            Value::Map(map) => Ok(map
                .iter()
                .map(|(key, item)| Ok((key.clone(), self.defined(item)?)))
                .collect::<Result<Map>>()?
                .into()),
            Value::Gap(_) => failure::usable(value).map(|()| value.clone()),
            Value::Object(object) if object.to_value().is_some() => Ok(value.clone()),
            _ => match self.settle(value) {
                Value::Object(object) => Err(error(format!(
                    "a {} is not a value. Call it, or write ['name'] for a key that is named like a method",
                    object.type_name()
                ))),
                settled => self.defined(&settled),
            },
        }
    }
}

/// Puts what `render` gives in the place of each template in `value`.
fn expand_with(value: &Value, render: &mut impl FnMut(&Text) -> Value) -> Value {
    let is_template = |value: &Value| matches!(value, Value::Text(text) if text.is_template());
    if !value.holds_special(is_template) {
        return value.clone();
    }
    value.map_leaves(&mut |leaf| match leaf {
        Value::Text(text) if text.is_template() => render(text),
        other => other.clone(),
    })
}

/// Fails if `omit` is all there is.
fn without_omitted(value: &Value) -> Result {
    match value {
        _ if !value.holds_special(Value::is_omit) => Ok(value.clone()),
        Value::List(items) => Ok(items.kind().of(items.iter().flat_map(without_omitted))),
        Value::Map(map) => {
            let kept = map.iter().filter_map(|(key, item)| Some((key.clone(), without_omitted(item).ok()?)));
            Ok(kept.collect::<Map>().into())
        }
        _ => Err(Gap::Omit),
    }
}

fn is_all_template(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|start| text.starts_with(start))
        && ["}}", "%}", "#}"].iter().any(|end| text.ends_with(end))
}

fn known(value: Value) -> Result {
    match value.waits_on() {
        Some(why) => Err(Gap::Unknown(why.to_owned())),
        None => Ok(value),
    }
}

/// Jinja drops a template's last newline, and Ansible puts it back.
fn with_trailing_newlines_of(source: &str, rendered: Value, newline: &str) -> Value {
    let Value::Text(text) = &rendered else { return rendered };
    let trailing_newlines = |text: &str| text.len() - text.trim_end_matches('\n').len();
    match trailing_newlines(source).saturating_sub(trailing_newlines(text)) {
        0 => rendered,
        missing => text.part(format!("{}{}", &**text, newline.repeat(missing))).into(),
    }
}

/// For property tests: each filter, test and method, after what joins it to its input. The slow ones are left out,
/// and so are the program's own, which may have side effects.
pub fn function_names() -> Vec<(&'static str, &'static str)> {
    const SLOW: [&str; 2] = ["password_hash", "vault"];
    let mut names = Vec::new();
    let mut add = |joint, table: &[Function]| {
        names.extend(table.iter().map(Function::name).filter(|name| !SLOW.contains(name)).map(|name| (joint, name)));
    };
    for table in filters::BUILT_IN {
        add(" | ", table);
    }
    add(" is ", jinja_tests::TESTS);
    for table in methods::OF_DATA {
        add(".", table);
    }
    names
}
