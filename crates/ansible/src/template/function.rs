//! The calling convention that filters, tests, methods, lookups and global functions share.

use rackwright_core::value::{Gap, Map, MapExt, Sequence, Value, coerce, secret, suggestion};

use super::budget::{checked_count, extent};
use super::failure::usable;
use super::regex::{Pattern, has_late_flags};
use super::shared::{Copies, Shared};
use super::{Result, Templar, error};

#[derive(Default, Clone)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Map,
}

/// How much of its input a function needs to be defined and known.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Everything,
    Outermost,
    Nothing,
}

pub struct Function {
    /// The name and its aliases, apart by spaces.
    pub names: &'static str,
    /// Parameter names in order. `*` takes the remaining positional arguments and `**` the remaining named ones.
    parameters: &'static str,
    needs: Needs,
    run: Run,
}

type Run = fn(&FunctionCall<'_>) -> Result;

/// A function that reads all of its input.
pub const fn strict(names: &'static str, parameters: &'static str, run: Run) -> Function {
    Function { names, parameters, needs: Needs::Everything, run }
}

/// A function that only rearranges, so gaps inside its input may pass through it.
pub const fn shallow(names: &'static str, parameters: &'static str, run: Run) -> Function {
    Function { names, parameters, needs: Needs::Outermost, run }
}

/// A function that gets its input as it is, gaps and objects included.
pub const fn lenient(names: &'static str, parameters: &'static str, run: Run) -> Function {
    Function { names, parameters, needs: Needs::Nothing, run }
}

/// Finds a filter, test or lookup by its short or full name.
pub(super) fn find(
    kind: &str,
    tables: impl Iterator<Item = &'static [Function]> + Clone,
    name: &str,
) -> Result<&'static Function> {
    let short = name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name);
    let short = short.replace("ansible.netcommon.", "ansible.utils.");
    let functions = || tables.clone().flatten();
    functions().find(|function| function.is_named(&short)).ok_or_else(|| {
        let hint = suggestion(&short, functions().flat_map(|function| function.names.split(' ')));
        error(format!("the {kind} `{name}` is not supported{hint}"))
    })
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.contains(name) && self.names.split(' ').any(|own| own == name)
    }

    pub fn takes(&self, parameter: &str) -> bool {
        self.parameters.split(' ').any(|own| own == parameter || own == "**")
    }

    /// An error gains the function's name. Any other gap becomes the result.
    pub fn call(&self, templar: &Templar<'_>, input: Value, arguments: Arguments) -> Result {
        match self.bind_and_run(templar, input, arguments) {
            Ok(result) => Ok(result),
            Err(Gap::Error(message)) => Err(Gap::Error(format!("{}: {message}", self.name()))),
            Err(gap) => Ok(gap.into()),
        }
    }

    fn bind_and_run(&self, templar: &Templar<'_>, input: Value, arguments: Arguments) -> Result {
        let mut copies = Copies::default();
        let call = self.bind(templar, input, arguments, &mut copies)?;
        let result = copies.originals_in(&(self.run)(&call)?);
        let inputs = [&call.input].into_iter().chain(&call.rest).chain(call.named.values());
        Ok(secret::derive(result, inputs))
    }

    fn bind<'a>(
        &self,
        templar: &'a Templar<'a>,
        input: Value,
        arguments: Arguments,
        copies: &mut Copies,
    ) -> Result<FunctionCall<'a>> {
        let mut prepare = |value: &Value| {
            if self.needs == Needs::Nothing {
                return Ok(value.clone());
            }
            let mut value = value.clone();
            if value.holds_special(Shared::is) {
                extent(&value)?;
                value = copies.of_argument(&value);
            }
            match (self.needs, value.as_gap()) {
                (Needs::Outermost, None) => Ok(templar.settle(&value)),
                _ => templar.complete(&value),
            }
        };
        let mut call = FunctionCall { templar, input: prepare(&input)?, named: Map::new(), rest: Vec::new() };
        let mut names = self.parameters.split_whitespace().take_while(|name| !name.starts_with('*'));
        for value in &arguments.positional {
            match names.next() {
                Some(name) => call.named.set(name, prepare(value)?),
                None if self.parameters.split(' ').any(|name| name == "*") => call.rest.push(prepare(value)?),
                None => return Err(error("too many arguments")),
            }
        }
        for (name, value) in &arguments.named {
            if !self.takes(&name.to_string()) {
                let hint = suggestion(&name.to_string(), self.parameters.split(' '));
                return Err(error(format!("the argument `{name}` is not supported{hint}")));
            }
            if call.named.insert(name.clone(), prepare(value)?).is_some() {
                return Err(error(format!("the argument `{name}` is given twice")));
            }
        }
        Ok(call)
    }
}

/// One call of a function, with its arguments bound.
pub struct FunctionCall<'a> {
    pub templar: &'a Templar<'a>,
    /// What stands before the `|`, the `is` or the `.`.
    pub input: Value,
    /// The arguments that have a name, also those that were given by position.
    pub named: Map,
    /// What the parameter `*` took.
    pub rest: Vec<Value>,
}

impl FunctionCall<'_> {
    /// An argument that is given and not null.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.get(name).filter(|value| !value.is_null())
    }

    pub fn need(&self, name: &str) -> Result<&Value> {
        self.named.get(name).ok_or_else(|| error(format!("the argument `{name}` is missing")))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.need(name).map(Value::to_string)
    }

    pub fn text_or(&self, name: &str, default: &str) -> String {
        self.get(name).map_or_else(|| default.to_owned(), Value::to_string)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    pub fn flag_or(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, Value::truthy)
    }

    pub fn int(&self, name: &str) -> Result<i128> {
        coerce::to_int(self.need(name)?).ok_or_else(|| error(format!("`{name}` must be an integer")))
    }

    pub fn int_or(&self, name: &str, default: i128) -> Result<i128> {
        Ok(self.int_if_given(name)?.unwrap_or(default))
    }

    pub(super) fn int_if_given(&self, name: &str) -> Result<Option<i128>> {
        if self.get(name).is_some() { self.int(name).map(Some) } else { Ok(None) }
    }

    /// As `int`, for Python's own functions, which take neither text nor a float for an integer.
    pub(super) fn integer(&self, name: &str) -> Result<i128> {
        self.need(name)?.as_int().ok_or_else(|| error(format!("{name} must be an integer")))
    }

    pub(super) fn integer_or(&self, name: &str, default: i128) -> Result<i128> {
        if self.get(name).is_some() { self.integer(name) } else { Ok(default) }
    }

    /// An argument that must already be text.
    pub(super) fn string(&self, name: &str) -> Result<&str> {
        let given = self.need(name)?;
        given.as_str().ok_or_else(|| error(format!("{name} must be text, not '{}'", given.type_name())))
    }

    pub(super) fn size_if_given(&self, name: &str) -> Result<Option<usize>> {
        self.get(name).map(|_| self.size_or(name, 0)).transpose()
    }

    /// A width or count, refused if it is absurdly large.
    pub fn size_or(&self, name: &str, default: i128) -> Result<usize> {
        checked_count(self.integer_or(name, default)?)
    }

    /// A regular expression, with the flags that `ignorecase` and `multiline` ask for.
    pub(super) fn pattern(&self, name: &str) -> Result<Pattern> {
        let pattern = self.string(name)?;
        // Modules take these, as they do on hosts with an older Python than the controller needs.
        if has_late_flags(pattern) {
            return Err(error(format!("bad regular expression {pattern:?}: global flags not at the start")));
        }
        let letter = |option, letter| if self.flag(option) { letter } else { "" };
        let flags = [letter("ignorecase", "i"), letter("multiline", "m")].concat();
        Pattern::with_flags(pattern, &flags)
    }

    pub fn input_text(&self) -> String {
        self.input.to_string()
    }

    /// The input, which must already be text.
    pub fn input_str(&self) -> Result<&str> {
        self.input.as_str().ok_or_else(|| self.expected("text"))
    }

    pub fn input_map(&self) -> Result<&Map> {
        self.input.as_map().ok_or_else(|| self.expected("a dict"))
    }

    pub fn input_number(&self) -> Result<f64> {
        self.input.as_float().ok_or_else(|| self.expected("a number"))
    }

    /// For a function that takes its input as it is, but not its arguments.
    pub(super) fn check_arguments(&self) -> Result<()> {
        self.rest.iter().chain(self.named.values()).try_for_each(usable)
    }

    pub fn items(&self) -> Result<Vec<Value>> {
        self.items_of(&self.input)
    }

    /// As in Ansible, an item that is undefined or has failed makes the whole result so, unless it is in a tuple.
    pub(super) fn items_of(&self, sequence: &Value) -> Result<Vec<Value>> {
        let items = self.templar.iterate(sequence)?;
        if !sequence.sequence_kind().is_some_and(Sequence::is_tuple) {
            items.iter().try_for_each(usable)?;
        }
        Ok(items)
    }

    /// Fails as unknown in a dry run, for what the real run will draw anew.
    pub fn differs_each_run(&self, what: &str) -> Result<()> {
        if self.templar.surroundings.gate.is_dry_run() { Err(Gap::Unknown(what.into())) } else { Ok(()) }
    }

    pub fn expected(&self, what: &str) -> Gap {
        error(format!("expected {what}, got '{}'", self.input.type_name()))
    }
}
