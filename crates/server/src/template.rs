//! A job template: what a launch of it runs, and with which variables.

use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::Environment;
use rackwright_core::value::{Map, MapExt, Value};

use crate::definitions::Definition;
use crate::environment;
use crate::selection::Selection;
use crate::settings::{Approval, Choice, Group, Runner};

/// OSAC's own playbooks for these have no guard but AAP's queue.
const ONE_AT_A_TIME: [&str; 3] = ["-create-external-ip", "-tenant-storage-backend", "-tenant-cluster-storage"];

/// What the program knows of its built-in roles.
#[derive(Clone, Copy)]
pub struct Roles {
    /// Whether a role can do the job of a launch with these variables.
    pub covers: fn(role: &str, variables: &Value, &Environment) -> bool,
    /// The objects that a launch is about, its own resource first. Jobs about one object take turns.
    pub subjects: fn(variables: &Value) -> Vec<String>,
    /// Whether a launch is a task for a network manager that is not built in.
    pub names_another_manager: fn(variables: &Value) -> bool,
}

pub struct Template {
    pub id: i64,
    pub name: String,
    pub runner: Runner,
    /// A role's full name, or a playbook.
    pub target: String,
    pub directory: Option<PathBuf>,
    pub choice: Choice,
    /// What the project's config-as-code says of it. `choice` outranks it.
    pub(crate) definition: Definition,
    /// Outrank a launch's, so that no launch can turn a create into a delete.
    pub(crate) fixed_vars: Map,
    pub group: Option<Group>,
    /// The project's playbook of the same name, for what the built-in role does not cover.
    pub fallback: Option<Arc<Template>>,
    /// What runs the tasks of a network manager that is in the project.
    pub(crate) for_other_managers: Option<Arc<Template>>,
    /// `target` is one of the program's own commands, which only reads.
    pub(crate) is_command: bool,
    pub(crate) roles: Roles,
}

impl Template {
    pub(crate) fn approval(&self) -> Approval {
        self.choice.approval.unwrap_or_default()
    }

    /// What runs this launch.
    pub fn for_launch(self: &Arc<Self>, launched: &Value) -> Arc<Self> {
        if (self.roles.names_another_manager)(launched) {
            return self.for_other_managers.clone().unwrap_or(self.clone());
        }
        match &self.fallback {
            Some(fallback) if !self.role_covers(launched) => fallback.clone(),
            _ => self.clone(),
        }
    }

    fn role_covers(&self, launched: &Value) -> bool {
        let role = self.target.rsplit('.').next().unwrap_or_default();
        (self.roles.covers)(role, &self.variables(launched, 0), &self.environment())
    }

    /// The command line of a job, after the program's name and without its variables.
    pub(crate) fn arguments(&self, is_check: bool, selection: &Selection) -> Vec<String> {
        if self.is_command {
            return vec![self.target.clone(), "--json-events".into()];
        }
        let command = if self.runner == Runner::Ansible { "ansible" } else { "run" };
        let mut arguments: Vec<String> = [command, &self.target, "--json-events"].map(str::to_owned).into();
        if is_check {
            arguments.push("--dry-run".into());
        }
        if self.runner == Runner::BuiltIn {
            return arguments;
        }
        let inventories = self.inventories().into_iter().map(|path| format!("--inventory={}", path.display()));
        let flags = inventories.chain(self.definition.flags.clone()).chain(selection.flags());
        let prefix = if self.runner == Runner::Ansible { "--pass=" } else { "" };
        arguments.extend(flags.map(|flag| format!("{prefix}{flag}")));
        arguments
    }

    /// Of its playbook.
    pub fn inventories(&self) -> Vec<PathBuf> {
        let chosen = self.choice.inventory.as_ref().zip(self.directory.as_ref());
        chosen.map_or_else(|| self.definition.inventories.clone(), |(path, project)| vec![project.join(path)])
    }

    /// The field of a launch's selection that this template cannot keep to, and why.
    pub(crate) fn refusal_of(
        self: &Arc<Self>,
        selection: &Selection,
        launched: &Value,
    ) -> Option<(&'static str, String)> {
        let is_role = self.for_launch(launched).runner == Runner::BuiltIn;
        selection.fields().find_map(|(field, _)| {
            if is_role {
                Some((field, format!("{} runs a built-in role, which does its whole job or none.", self.name)))
            } else if self.definition.fixed_fields.contains(&field) {
                Some((field, format!("{} has its own, and does not ask for one at launch.", self.name)))
            } else {
                None
            }
        })
    }

    pub fn variables(&self, launched: &Value, job: i64) -> Value {
        let mut all = self.definition.extra_vars.clone();
        all.extend(self.choice.extra_vars.clone());
        all.extend(launched.as_map().cloned().unwrap_or_default());
        all.extend(self.fixed_vars.clone());
        all.set("awx_job_id", job);
        all.into()
    }

    /// Of a job that runs on the server's own machine.
    pub fn environment(&self) -> Environment {
        environment::of_job(self.group.as_ref(), &self.choice)
    }

    pub fn is_simultaneous(&self) -> bool {
        let is_unguarded =
            self.runner != Runner::BuiltIn && ONE_AT_A_TIME.iter().any(|ending| self.name.ends_with(ending));
        // The built-in roles guard themselves.
        let defined = self.definition.simultaneous.filter(|_| self.runner != Runner::BuiltIn);
        self.choice.simultaneous.or(defined).unwrap_or(!is_unguarded)
    }
}
