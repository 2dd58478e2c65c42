//! What a task can do. Each module is a function of typed arguments; those that change something go through
//! [`resource::converge`].

mod call;
pub mod control;
pub mod dns;
mod failure;
pub mod host;
mod journal;
pub mod kubernetes;
mod mode;
pub mod resource;
mod target;
mod waiter;
pub mod web;
pub mod windows;

use std::sync::OnceLock;

pub use call::ModuleCall;
pub use failure::{Failure, FailureKind, Result};
pub use journal::{Effect, Journal};
pub use mode::Mode;
pub use rackwright_core::change::{Action, Change};
use rackwright_core::value::{Map, coerce, suggestion};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
pub use target::TargetHost;

/// The argument that holds a module's free-form text.
pub const FREE_FORM: &str = "_raw_params";

pub struct Module {
    /// The full name first, then any others.
    pub names: &'static [&'static str],
    /// The argument structs. The first one's doc comment describes the module.
    pub arguments: &'static [Arguments],
    pub foresight: Foresight,
    pub run: fn(&ModuleCall<'_>) -> Result<Map>,
}

/// What a dry run can tell about a module.
#[derive(Clone, Copy, PartialEq)]
pub enum Foresight {
    /// It changes nothing outside the run.
    ReadOnly,
    /// It predicts its changes and its result.
    Exact,
    /// It is listed, not run.
    None,
}

pub struct Arguments {
    pub names: fn() -> &'static [&'static str],
    pub schema: fn() -> Schema,
}

pub const fn arguments<T: DeserializeOwned + JsonSchema>() -> Arguments {
    fn schema<T: JsonSchema>() -> Schema {
        let mut settings = schemars::generate::SchemaSettings::default();
        settings.inline_subschemas = true;
        SchemaGenerator::new(settings).into_root_schema_for::<T>()
    }
    Arguments { names: coerce::field_names::<T>, schema: schema::<T> }
}

/// The program's own modules.
pub(crate) static ADDED: OnceLock<&[&[Module]]> = OnceLock::new();

pub fn all() -> impl Iterator<Item = &'static Module> {
    let general = [control::MODULES, host::MODULES, web::MODULES, kubernetes::MODULES, dns::MODULES, windows::MODULES];
    let added = ADDED.get().copied().unwrap_or_default();
    general.into_iter().chain(added.iter().copied()).flatten()
}

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

/// `collections` are searched for a name that has none of its own.
pub fn find(name: &str, collections: &[String]) -> std::result::Result<&'static Module, String> {
    let mut candidates = collections.iter().map(|collection| format!("{collection}.{name}")).chain([name.to_owned()]);
    let found = candidates
        .find_map(|name| all().find(|module| module.names.iter().any(|own| short_name(own) == short_name(&name))));
    found.ok_or_else(|| {
        let known = all().flat_map(|module| module.names).map(|name| short_name(name));
        format!("the module `{name}` is not supported{}", suggestion(short_name(name), known))
    })
}

impl Module {
    pub fn name(&self) -> &'static str {
        short_name(self.names[0])
    }

    /// For `module_defaults` under `group/<name>`.
    pub fn is_in_group(&self, group: &str) -> bool {
        match group {
            "k8s" | "kubernetes.core.k8s" => self.names[0].starts_with("kubernetes.core."),
            "aws" | "amazon.aws.aws" => self.names[0].starts_with("amazon.aws."),
            _ => false,
        }
    }

    fn argument_names(&self) -> impl Iterator<Item = &'static str> {
        self.arguments.iter().flat_map(|arguments| (arguments.names)()).copied()
    }

    /// A module with an argument named `*` takes any.
    pub fn check_argument(&self, name: &str) -> std::result::Result<(), String> {
        match self.argument_names().any(|own| own == name || (own == "*" && name != FREE_FORM)) {
            true => Ok(()),
            false if name == FREE_FORM => Err(format!("`{}` takes `name=value` arguments, not free text", self.name())),
            false => Err(format!(
                "the argument `{name}` of `{}` is not supported{}",
                self.name(),
                suggestion(name, self.argument_names())
            )),
        }
    }
}
