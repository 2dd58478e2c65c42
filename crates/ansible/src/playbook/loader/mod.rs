//! From YAML to the typed tree.
//!
//! Plays hold tasks and roles, roles hold tasks, and tasks import roles, so the files here are one recursion.

mod action;
mod arguments;
mod keywords;
mod play;
mod role;
mod role_request;
mod role_search;
mod tasks;

use std::sync::Arc;

use rackwright_core::value::{Map, MapExt, Value};
pub use role_request::RoleRequest;

use super::library::Library;
use super::place::Place;
use super::problem::Problem;
use super::tree::Role;
use crate::template::Templar;

/// Reads one playbook or one include. It goes on after a problem, so that all of them can be listed.
pub struct Loader<'a> {
    library: &'a Library,
    pub problems: Vec<Problem>,
    /// The roles that were loaded, other than as dependencies.
    pub roles: Vec<Arc<Role>>,
}

impl<'a> Loader<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, problems: Vec::new(), roles: Vec::new() }
    }

    /// Keeps the problem, if there is one, so that loading can go on.
    fn noting<T>(&mut self, outcome: Result<T, Problem>) -> Option<T> {
        outcome.map_err(|problem| self.problems.push(problem)).ok()
    }

    /// Renders the name of an import, which can use no facts or inventory variables.
    fn render_now(&self, value: &Value, place: &Place) -> Result<Value, Problem> {
        if !value.holds_special(|leaf| matches!(leaf, Value::Text(text) if text.is_template())) {
            return Ok(value.clone());
        }
        let public_roles = || self.roles.iter().filter(|role| role.is_public);
        let mut variables: Map = public_roles().flat_map(|role| role.defaults.clone()).collect();
        variables.extend(public_roles().flat_map(|role| role.vars.clone()));
        variables.extend(place.variables.clone());
        variables.set("playbook_dir", place.playbook_dir.as_path());
        if let Some(role) = &place.role {
            variables.set("role_path", role.path.as_path());
            variables.set("role_name", role.short_name());
        }
        variables.extend(self.library.extra_vars.clone());
        let search_path = [place.playbook_dir.clone()];
        let templar = Templar::new(&variables, &self.library.surroundings, &search_path);
        templar.render_known(value).map_err(|gap| Problem::invalid(gap, value.position()))
    }
}
