//! A schedule on offer: what it launches, and when.

use std::sync::Arc;

use rackwright_core::value::{Map, suggestion};

use crate::catalogue::id_of;
use crate::recurrence::Recurrence;
use crate::selection::Selection;
use crate::settings::ScheduleChoice;
use crate::template::Template;
use crate::workflow::Workflow;

pub struct Schedule {
    pub id: i64,
    pub name: String,
    /// As it was written.
    pub rrule: String,
    pub is_enabled: bool,
    pub recurrence: Recurrence,
    pub target: Target,
    pub(crate) extra_vars: Map,
    pub(crate) selection: Selection,
}

pub enum Target {
    Template(Arc<Template>),
    Workflow(Arc<Workflow>),
}

impl Target {
    pub fn id(&self) -> i64 {
        match self {
            Self::Template(template) => template.id,
            Self::Workflow(workflow) => workflow.id,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Template(template) => &template.name,
            Self::Workflow(workflow) => &workflow.name,
        }
    }
}

impl Schedule {
    /// The error ends a sentence that starts with the schedule's name.
    pub(crate) fn of(
        name: &str,
        choice: ScheduleChoice,
        templates: &[Arc<Template>],
        workflows: &[Arc<Workflow>],
    ) -> Result<Self, String> {
        let (Some(wanted), Some(rrule)) = (choice.template, choice.rrule) else {
            return Err("is not among the project's, and so needs a template and an rrule".into());
        };
        let targets = || {
            let templates = templates.iter().cloned().map(Target::Template);
            templates.chain(workflows.iter().cloned().map(Target::Workflow))
        };
        let Some(target) = targets().find(|target| target.name() == wanted.trim()) else {
            let hint = suggestion(&wanted, targets().map(|target| target.name().to_owned()));
            return Err(format!("launches {wanted}, which is not served{hint}"));
        };
        if let Target::Template(template) = &target
            && let Some((field, why)) = template.refusal_of(&choice.selection, &choice.extra_vars.clone().into())
        {
            return Err(format!("cannot have a {field}: {why}"));
        }
        Ok(Self {
            id: id_of(name),
            name: name.to_owned(),
            recurrence: rrule.parse().map_err(|why| format!("has a wrong rrule: {why}"))?,
            rrule,
            is_enabled: choice.enabled.unwrap_or(true),
            target,
            extra_vars: choice.extra_vars,
            selection: choice.selection,
        })
    }
}
