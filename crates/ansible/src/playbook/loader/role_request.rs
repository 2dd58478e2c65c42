//! Which role is wanted, and which of its files.

use rackwright_core::value::{Map, Position, Value, coerce};
use serde::Deserialize;

use crate::playbook::problem::Problem;
use crate::playbook::tree::{Inherited, RoleOrigin};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RoleRequest {
    #[serde(alias = "role")]
    pub name: String,
    pub(super) tasks_from: Option<String>,
    pub(super) vars_from: Option<String>,
    pub(super) defaults_from: Option<String>,
    pub(super) handlers_from: Option<String>,
    pub(super) allow_duplicates: Option<bool>,
    pub(super) public: Option<bool>,
    pub(super) rolespec_validate: Option<bool>,
    #[serde(skip)]
    pub(super) origin: RoleOrigin,
    #[serde(skip)]
    pub(super) params: Map,
    /// With an include's loop variables.
    #[serde(skip)]
    pub vars: Map,
    #[serde(skip)]
    pub(super) position: Option<Position>,
}

impl RoleRequest {
    /// From the rendered arguments of `include_role`.
    pub fn of_include(arguments: &Value, position: &Position) -> Result<Self, Problem> {
        let request = Self::of_task(arguments, position)?;
        Ok(Self { public: request.public.or(Some(false)), ..request })
    }

    pub(super) fn of_import(arguments: &Value, task: &Inherited, position: &Position) -> Result<Self, Problem> {
        Ok(Self { vars: task.vars.clone(), ..Self::of_task(arguments, position)? })
    }

    fn of_task(arguments: &Value, position: &Position) -> Result<Self, Problem> {
        let request: Self = coerce::from_value(arguments).map_err(|why| Problem::invalid(why, Some(position)))?;
        if arguments.get("name").or(arguments.get("role")).is_none() {
            return Err(Problem::invalid("the role's `name` is missing", Some(position)));
        }
        Ok(Self {
            origin: RoleOrigin::Task,
            allow_duplicates: request.allow_duplicates.or(Some(true)),
            position: Some(position.clone()),
            ..request
        })
    }

    pub(super) fn entry_point(&self) -> &str {
        self.tasks_from.as_deref().unwrap_or("main")
    }
}
