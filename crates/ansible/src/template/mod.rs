//! Jinja as ansible-core 2.19 evaluates it. minijinja parses; evaluation is ours, because results keep their type
//! and their marks.

mod access;
mod budget;
mod compile;
mod dates;
mod expression;
pub(crate) mod filters;
pub mod function;
mod globals;
pub(crate) mod lookups;
mod methods;
mod objects;
mod operators;
mod outline;
pub mod regex;
mod statement;
mod tests;
pub mod uses;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use compile::Form;
pub use compile::Syntax;
pub use lookups::has_lookup;
pub use objects::AllHosts;
use parking_lot::Mutex;
use rackwright_clients::Gate;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Map, MapExt, Text, Value, map, secret, suggestion};
use rackwright_core::{Environment, files};

pub type Result<T = Value> = std::result::Result<T, Gap>;

const DEEPEST_VARIABLE_CHAIN: usize = 100;

pub fn error(message: impl ToString) -> Gap {
    Gap::Error(message.to_string())
}

pub trait Variables {
    /// The variable as it was written, templates and all.
    fn get(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<String>;
    fn of_host(&self, _host: &str) -> Option<Box<dyn Variables + '_>> {
        None
    }
    fn hosts_matching(&self, _pattern: &str) -> Vec<String> {
        Vec::new()
    }
}

impl Surroundings {
    /// The same, where nothing can be contacted or run.
    pub fn offline(&self) -> Self {
        let Self { vault, settings, environment, .. } = self;
        Self {
            vault: vault.clone(),
            settings: settings.clone(),
            environment: environment.clone(),
            gate: Gate::closed(),
            held_lookups: Mutex::default(),
        }
    }

    /// In a dry run, notes a lookup with side effects and says why its value is unknown.
    fn hold_lookup(&self, what: &str) -> std::result::Result<(), String> {
        if !self.gate.is_dry_run() {
            return Ok(());
        }
        self.held_lookups.lock().push(what.to_owned());
        Err(format!("the lookup `{what}`"))
    }

    pub fn take_held_lookups(&self) -> Vec<String> {
        std::mem::take(&mut self.held_lookups.lock())
    }
}

impl Variables for Map {
    fn get(&self, name: &str) -> Option<Value> {
        Map::get(self, name).cloned()
    }
    fn names(&self) -> Vec<String> {
        self.keys().map(Value::to_string).collect()
    }
}

/// Some variables on top of others.
pub struct Overlay<'a>(pub &'a Map, pub &'a dyn Variables);

impl Variables for Overlay<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).cloned().or_else(|| self.1.get(name))
    }
    fn names(&self) -> Vec<String> {
        [self.1.names(), Variables::names(self.0)].concat()
    }
    fn of_host(&self, host: &str) -> Option<Box<dyn Variables + '_>> {
        self.1.of_host(host)
    }
    fn hosts_matching(&self, pattern: &str) -> Vec<String> {
        self.1.hosts_matching(pattern)
    }
}

/// What lookups reach besides variables.
#[derive(Default)]
pub struct Surroundings {
    pub vault: Vault,
    /// Ansible's settings by their upper-case names, for the `config` lookup.
    pub settings: Map,
    pub environment: Environment,
    pub gate: Gate,
    pub held_lookups: Mutex<Vec<String>>,
}

#[derive(Clone)]
pub struct Templar<'a> {
    pub variables: &'a dyn Variables,
    pub surroundings: &'a Surroundings,
    pub search_path: &'a [PathBuf],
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
            Value::Gap(gap) if *gap == Gap::Omit => Ok(Value::Gap(gap)),
            expanded => self.finish(&expanded).map_err(|gap| self.with_suggestion(gap)),
        }
    }

    /// Only for an error: most undefined values meet a `default`, and the search takes time.
    fn with_suggestion(&self, gap: Gap) -> Gap {
        let Gap::Undefined(why) = &gap else { return gap };
        let name = why.strip_prefix('\'').and_then(|rest| rest.strip_suffix("' is undefined"));
        name.map_or(gap.clone(), |name| Gap::Undefined(format!("{why}{}", suggestion(name, self.variables.names()))))
    }

    /// Renders a value that has to be known now. `omit` gives null.
    pub fn render_known(&self, value: &Value) -> Result {
        let rendered = self.render(value)?;
        match rendered.waits_on() {
            Some(why) => Err(Gap::Unknown(why.to_owned())),
            None => Ok(if rendered.as_gap().is_some() { Value::Null } else { rendered }),
        }
    }

    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        let raw = self.variables.get(name);
        raw.map(|raw| Ok(secret::mark_by_name(name, &self.render(&raw)?))).transpose()
    }

    /// Evaluates an expression written without braces.
    pub fn expression(&self, source: &str) -> Result {
        let compiled = compile::compile(source, Form::Expression, &Syntax::default())?;
        budget::counted(|| statement::render(self, compiled))
            .and_then(|value| self.finish(&value))
            .map_err(|gap| self.with_suggestion(gap))
    }

    pub fn condition(&self, condition: &Value) -> Result<bool> {
        let is_wrapped = |text: &Text| text.trim().starts_with("{{") && text.trim().ends_with("}}");
        let result = match condition {
            Value::Text(text) if text.position().is_none() => return Err(error("a condition cannot come from data")),
            Value::Text(text) if is_wrapped(text) => match self.render(condition)? {
                Value::Text(inner) if inner.position().is_some() => self.expression(&inner)?,
                other => other,
            },
            Value::Text(text) => self.expression(text)?,
            other => other.clone(),
        };
        match result {
            Value::Bool(result) => Ok(result),
            Value::Gap(gap) => Err((*gap).clone()),
            other if self.surroundings.settings.get("ALLOW_BROKEN_CONDITIONALS").is_some_and(Value::truthy) => {
                Ok(other.truthy())
            }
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
        let source = String::from_utf8(self.surroundings.vault.open(content).map_err(error)?).map_err(error)?;
        let mut own = map! { "template_path" => path, "template_fullpath" => &*files::absolute(path) };
        if self.variables.get("ansible_managed").is_none() {
            own.set("ansible_managed", self.surroundings.settings.get("DEFAULT_MANAGED_STR").cloned());
        }
        own.extend(extra.clone());
        let variables = Overlay(&own, self.variables);
        let search_path = [self.search_path, &[files::parent(path).to_owned()]].concat();
        let templar = Templar { search_path: &search_path, ..self.with(&variables) };
        let in_file = |gap| match gap {
            Gap::Error(message) => Gap::Error(format!("{}: {message}", path.display())),
            other => other,
        };
        let rendered = templar.render_source(&Text::new(source), Form::File, syntax).map_err(in_file)?;
        self.finish(&if is_vault { secret::mark(&rendered) } else { rendered })
    }

    /// The items of a `with_<name>` loop. `first_found` looks under `kind`, and passes over what is undefined.
    pub fn loop_items(&self, name: &str, terms: &Value, kind: &str) -> Result {
        let (terms, options) = match name.ends_with("first_found") {
            true => (self.expand(terms), map! { "kind" => kind }),
            false => (self.render_known(terms)?, Map::new()),
        };
        self.complete(&lookups::run(self, name, terms.listed(), options)?)
    }

    fn render_source(&self, text: &Text, form: Form, syntax: &Syntax) -> Result {
        {
            let mut rendering = self.rendering.borrow_mut();
            // One text may be reached again for another host, through `hostvars`, but not without end.
            if rendering.len() > DEEPEST_VARIABLE_CHAIN
                || rendering.iter().filter(|outer| outer.is_same(text)).count() > 3
            {
                return Err(error(format!("Recursive loop detected in template: {:?}", Value::from(text.clone()))));
            }
            rendering.push(text.clone());
        }
        let rendered = compile::compile(text, form, syntax)
            .and_then(|compiled| budget::counted(|| statement::render(self, compiled)));
        self.rendering.borrow_mut().pop();
        let trailing_newlines = |text: &str| text.len() - text.trim_end_matches('\n').len();
        Ok(match rendered? {
            Value::Text(out) if trailing_newlines(&out) < trailing_newlines(text) => {
                out.part(format!("{}{}", &*out, "\n".repeat(trailing_newlines(text) - trailing_newlines(&out)))).into()
            }
            other => other,
        })
    }

    /// Renders the templates in `value`, leaving a gap where one fails.
    fn expand(&self, value: &Value) -> Value {
        let has_template = |value: &Value| matches!(value, Value::Text(text) if text.is_template());
        match value {
            Value::Text(text) if text.is_template() => {
                let rendered = self.render_source(text, Form::Inline, &Syntax::default()).unwrap_or_else(Value::from);
                if secret::holds_secret(value) { secret::mark(&rendered) } else { rendered }
            }
            _ if !value.holds_special(has_template) => value.clone(),
            _ => value.map_leaves(&mut |leaf| self.expand(leaf)),
        }
    }

    /// Turns a template's result into plain data: drops what is omitted, and fails on what is undefined.
    fn finish(&self, value: &Value) -> Result {
        let is_kept = |item: &Value| item.as_gap() != Some(&Gap::Omit);
        match value {
            _ if !value.holds_special(|leaf| matches!(leaf, Value::Gap(_) | Value::Object(_))) => Ok(value.clone()),
            Value::List(items) => items.iter().filter(|item| is_kept(item)).map(|item| self.finish(item)).collect(),
            Value::Map(map) => {
                let kept = map.iter().filter(|(_, item)| is_kept(item));
                Ok(kept.map(|(key, item)| Ok((key.clone(), self.finish(item)?))).collect::<Result<Map>>()?.into())
            }
            Value::Gap(gap) if matches!(**gap, Gap::Unknown(_)) => Ok(value.clone()),
            Value::Gap(gap) => Err((**gap).clone()),
            _ if dates::is_date_or_duration(value) => Ok(value.clone()),
            _ => match self.settle(value) {
                Value::Object(object) => Err(error(format!(
                    "a {} is not a value. Call it, or write ['name'] for a key that is named like a method",
                    object.type_name()
                ))),
                settled => self.finish(&settled),
            },
        }
    }

    /// The finished value, which must also be known.
    fn complete(&self, value: &Value) -> Result {
        let finished = self.finish(value)?;
        finished.waits_on().map_or_else(|| Ok(finished.clone()), |why| Err(Gap::Unknown(why.to_owned())))
    }
}

/// Each filter, test and method, after what joins it to its input. Those that are slow or write a file are left out.
pub fn function_names() -> Vec<(&'static str, &'static str)> {
    let methods = [methods::TEXT, methods::LIST, methods::MAP].map(|table| (".", table));
    let tables =
        filters::tables().map(|table| (" | ", table)).into_iter().chain([(" is ", tests::TESTS)]).chain(methods);
    let names = tables.flat_map(|(joint, table)| {
        table.iter().filter_map(move |function| Some((joint, function.names.split(' ').next()?)))
    });
    names.filter(|(_, name)| !["password_hash", "vault"].contains(name) && !name.ends_with("to_temp_file")).collect()
}
