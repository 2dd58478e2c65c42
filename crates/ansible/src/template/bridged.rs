//! The filters, tests and lookups that run in Python, and how any plugin reads variables from there.

use std::cell::RefCell;

use rackwright_core::value::json::Json;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Value, secret};
use serde_json::json;

use super::function::{Arguments, Function};
use super::{Result, Templar, Variables, error};
use crate::bridge::{self, Crossed, Kind, Reach, Scope, Scopes, encode};

/// What a lookup gives is secret if its name has one of these.
const SECRET_STORES: [&str; 9] =
    ["vault", "secret", "password", "lastpass", "bitwarden", "keyring", "sops", "cyberark", "credstash"];

/// A filter, test or lookup, wherever it runs.
#[derive(Clone, Copy)]
pub struct Chosen<'n> {
    kind: Kind,
    name: &'n str,
    native: Option<&'static Function>,
}

/// `find` is the search among the native ones, which come first unless the project has its own of that name.
pub fn choose<'n>(
    templar: &Templar<'_>,
    kind: Kind,
    name: &'n str,
    find: fn(&str) -> Result<&'static Function>,
) -> Result<Chosen<'n>> {
    let bridge = templar.surroundings.bridge();
    let native = match find(name) {
        Ok(function) => Some(function).filter(|_| !bridge.overrides(kind, name)),
        Err(lack) => bridge.find(kind, name, &[]).map(|_| None).map_err(|why| error(why.after(lack)))?,
    };
    Ok(Chosen { kind, name, native })
}

impl Chosen<'_> {
    /// As [`Function::call`].
    pub fn call(&self, templar: &Templar<'_>, input: Value, arguments: Arguments) -> Result {
        let Self { kind, name, native } = *self;
        if let Some(function) = native
            && !self.needs_python(templar, function, &arguments)
        {
            return function.call(templar, input, arguments);
        }
        let surroundings = templar.surroundings;
        if kind == Kind::Lookup && surroundings.gate.is_dry_run() {
            return Ok(self.hold_back(templar, "write anywhere"));
        }
        match self.call_in_python(templar, &input, arguments) {
            Ok(result) if self.reads_secrets() => Ok(secret::mark(&result)),
            Ok(result) => Ok(result),
            Err(bridge::Error::Undefined(why)) => Ok(Value::undefined(why)),
            Err(bridge::Error::Unknown(why)) => Ok(Value::unknown(why)),
            Err(bridge::Error::HeldBack(deed)) => Ok(self.hold_back(templar, &deed)),
            Err(other) => Err(error(format!("{name}: {other}"))),
        }
    }

    fn reads_secrets(&self) -> bool {
        self.kind == Kind::Lookup && SECRET_STORES.iter().any(|word| self.name.contains(word))
    }

    /// For an argument that only Python's version has.
    fn needs_python(&self, templar: &Templar<'_>, function: &Function, arguments: &Arguments) -> bool {
        let in_python = || templar.surroundings.bridge().find(self.kind, self.name, &[]);
        let mut lacking = arguments.named.keys().map(Value::to_string).filter(|name| !function.takes(name));
        lacking.any(|name| in_python().is_ok_and(|plugin| plugin.takes(&name)))
    }

    fn hold_back(&self, templar: &Templar<'_>, deed: &str) -> Value {
        let what = format!("the Python {} `{}`", self.kind.name(), self.name);
        templar.surroundings.held_plugins.lock().push(format!("{what} was not run, as it may {deed}"));
        Value::unknown(what)
    }

    fn call_in_python(
        &self,
        templar: &Templar<'_>,
        input: &Value,
        arguments: Arguments,
    ) -> std::result::Result<Value, bridge::Error> {
        let given = [input.clone(), arguments.positional.into(), arguments.named.into()];
        let given = given.map(|value| secret::mark_by_name("", &templar.settle(&value)));
        let reader = Reader::new(templar, None);
        let request = json!({
            "do": "call",
            "kind": self.kind,
            "name": self.name,
            "input": encode(&given[0])?,
            "positional": encode(&given[1])?,
            "named": encode(&given[2])?,
            "search_path": reader.search_path(),
            "is_dry_run": templar.surroundings.gate.is_dry_run(),
        });
        let reach = Reach { scopes: Some(&reader), ..Reach::default() };
        let Crossed(result) = templar.surroundings.bridge().request(request, &reach)?;
        Ok(reader.derive(result, &given))
    }
}

/// Shows a plugin the variables of a templar, and keeps what it has read.
pub struct Reader<'a> {
    templar: &'a Templar<'a>,
    of_delegate: Option<&'a dyn Variables>,
    read: RefCell<Vec<Value>>,
}

impl<'a> Reader<'a> {
    pub fn new(templar: &'a Templar<'a>, of_delegate: Option<&'a dyn Variables>) -> Self {
        Self { templar, of_delegate, read: RefCell::default() }
    }

    pub fn search_path(&self) -> Json {
        self.templar.search_path.iter().map(|folder| folder.to_string_lossy()).collect()
    }

    /// Marks what is new in `result` as secret, if a secret was `given` or read.
    pub fn derive(&self, result: Value, given: &[Value]) -> Value {
        let read = self.read.borrow();
        secret::mark_by_name("", &secret::derive(result, given.iter().chain(read.iter())))
    }

    fn within<T>(&self, scope: &Scope, look: impl FnOnce(&Templar<'_>) -> Option<T>) -> Option<T> {
        match scope {
            Scope::Task => look(self.templar),
            Scope::Delegate => look(&self.templar.with(self.of_delegate?)),
            Scope::Host(host) => look(&self.templar.with(&*self.templar.variables.of_host(host)?)),
        }
    }
}

impl Scopes for Reader<'_> {
    fn variable(&self, scope: &Scope, name: &str, is_rendered: bool) -> Option<Value> {
        self.within(scope, |templar| {
            let written = templar.variables.get(name)?;
            Some(templar.settle(&if is_rendered { templar.expand(&written) } else { written }))
        })
    }

    fn names(&self, scope: &Scope) -> Vec<String> {
        self.within(scope, |templar| Some(templar.variables.names())).unwrap_or_default()
    }

    fn hosts(&self) -> Vec<String> {
        self.templar.variables.hosts_matching("all")
    }

    fn vault(&self) -> &Vault {
        &self.templar.surroundings.vault
    }

    fn note_read(&self, value: Value) {
        self.read.borrow_mut().push(value);
    }
}
