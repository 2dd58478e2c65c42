//! What the engine knows of a module: its names, its arguments, and how much a dry run can tell.

use rackwright_core::value::{Map, coerce, suggestion};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::call::ModuleCall;
use super::failure::Result;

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

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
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

    /// The modules that this one hands its work on to, whose `module_defaults` then count too.
    pub fn choices(&self) -> &'static [&'static str] {
        match self.name() {
            "package" => &["apt", "dnf"],
            "service" => &["systemd"],
            _ => &[],
        }
    }

    fn argument_names(&self) -> impl Iterator<Item = &'static str> {
        self.arguments.iter().flat_map(|arguments| (arguments.names)()).copied()
    }

    /// A module with an argument named `*` takes any.
    pub fn check_argument(&self, name: &str) -> std::result::Result<(), String> {
        if self.argument_names().any(|own| own == name || (own == "*" && name != FREE_FORM)) {
            return Ok(());
        }
        if name == FREE_FORM {
            return Err(format!("`{}` takes `name=value` arguments, not free text", self.name()));
        }
        let hint = suggestion(name, self.argument_names());
        Err(format!("the argument `{name}` of `{}` is not supported{hint}", self.name()))
    }
}
