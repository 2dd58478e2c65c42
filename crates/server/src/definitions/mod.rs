//! The templates, workflows and schedules that a project defines for AAP, in the variables of the collection
//! `infra.aap_configuration`.

mod entry;
mod instance_groups;
mod schedules;
mod templates;
mod usual;
mod workflows;

use std::collections::BTreeMap;
use std::path::Path;

pub use entry::PLACE_KEY;
use entry::{Entry, entries};
use rackwright_core::value::Value;
pub use templates::Definition;

use crate::settings::{ScheduleChoice, WorkflowChoice};

/// The variables that are read. Each is a list of maps.
pub const LISTS: [&str; 8] = [
    "controller_templates",
    "controller_workflows",
    "controller_schedules",
    "controller_instance_groups",
    "controller_inventories",
    "controller_inventory_sources",
    "controller_hosts",
    "controller_projects",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Template,
    Workflow,
    Schedule,
}

pub struct Unserved {
    pub kind: Kind,
    pub name: String,
    /// The file and line of its definition.
    pub place: String,
    /// Ends a sentence that starts with its name.
    pub why: String,
    /// It only served to keep AAP itself up to date.
    pub is_needless: bool,
}

#[derive(Default)]
pub struct Definitions {
    pub templates: BTreeMap<String, Definition>,
    pub workflows: BTreeMap<String, WorkflowChoice>,
    pub schedules: BTreeMap<String, ScheduleChoice>,
    pub unserved: Vec<Unserved>,
    places: BTreeMap<(Kind, String), String>,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Workflow => "workflow",
            Self::Schedule => "schedule",
        }
    }
}

impl Definitions {
    /// `folder` has the project's playbooks.
    pub fn read(variables: &Value, folder: &Path, prefix: &str) -> Self {
        let mut all = Self::default();
        for entry in entries(variables, "controller_templates") {
            let read = templates::read(&entry, variables, folder, prefix);
            let read = all.take(Kind::Template, &entry, read);
            all.templates.extend(read);
        }
        for entry in entries(variables, "controller_workflows") {
            let read = all.take(Kind::Workflow, &entry, workflows::read(&entry));
            all.workflows.extend(read);
        }
        for entry in entries(variables, "controller_schedules") {
            if let Some(why) = schedules::why_needless(&entry, variables, prefix) {
                all.places.insert((Kind::Schedule, entry.name()), entry.place());
                let (name, place) = (entry.name(), entry.place());
                all.unserved.push(Unserved { kind: Kind::Schedule, name, place, why: why.into(), is_needless: true });
                continue;
            }
            let read = all.take(Kind::Schedule, &entry, schedules::read(&entry));
            all.schedules.extend(read);
        }
        all
    }

    /// OSAC's, for a project that has its playbooks and not its config-as-code.
    pub fn usual(folder: &Path, prefix: &str) -> Self {
        Self::read(&usual::variables(prefix), folder, prefix)
    }

    fn take<T>(&mut self, kind: Kind, entry: &Entry, read: Result<T, String>) -> Option<(String, T)> {
        let name = entry.name();
        self.places.insert((kind, name.clone()), entry.place());
        let read = if name.is_empty() { Err("has no name".to_owned()) } else { read };
        read.map_err(|why| self.leave_out(kind, &name, why)).ok().map(|read| (name, read))
    }

    pub fn place_of(&self, kind: Kind, name: &str) -> Option<&String> {
        self.places.get(&(kind, name.to_owned()))
    }

    /// The first reason counts.
    pub fn leave_out(&mut self, kind: Kind, name: &str, why: String) {
        if !self.is_left_out(kind, name) {
            let place = self.place_of(kind, name).cloned().unwrap_or_default();
            self.unserved.push(Unserved { kind, name: name.to_owned(), place, why, is_needless: false });
        }
    }

    fn is_left_out(&self, kind: Kind, name: &str) -> bool {
        self.unserved.iter().any(|own| own.kind == kind && own.name == name)
    }

    /// A role or playbook of that name must not run in its stead, without what the definition asks for.
    pub fn refuses_template(&self, name: &str) -> bool {
        self.is_left_out(Kind::Template, name)
    }

    pub fn note_missing_playbooks(&mut self, is_offered: impl Fn(&str) -> bool) {
        let missing: Vec<String> = self.templates.keys().filter(|name| !is_offered(name)).cloned().collect();
        for name in missing {
            self.leave_out(Kind::Template, &name, "names a playbook that is not in the project".into());
        }
    }
}
