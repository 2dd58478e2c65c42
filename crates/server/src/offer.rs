//! Everything that a server offers: what the project defines, with the settings laid over it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rackwright_core::value::Value;

use crate::catalogue;
use crate::definitions::{Definitions, Kind, Unserved};
use crate::error::{Error, Result};
use crate::inspection;
use crate::schedule::Schedule;
use crate::settings::{ScheduleChoice, Settings, WorkflowChoice};
use crate::template::{Roles, Template};
use crate::workflow::Workflow;

pub struct Offer {
    pub templates: Vec<Arc<Template>>,
    pub workflows: Vec<Arc<Workflow>>,
    pub schedules: Vec<Schedule>,
    /// What the project defines, and cannot be offered.
    pub unserved: Vec<Unserved>,
    /// The names of the templates that the project's config-as-code has.
    pub defined_templates: BTreeSet<String>,
}

impl Offer {
    /// `config_as_code` has the project's rendered variables, if it has any.
    pub fn new(
        settings: &Settings,
        project: Option<&Path>,
        config_as_code: Option<&Value>,
        roles: Roles,
    ) -> Result<Self> {
        let mut definitions = match (project.map(catalogue::playbook_folder), config_as_code) {
            (Some(folder), Some(variables)) => Definitions::read(variables, &folder, settings.prefix()),
            (Some(folder), None) => Definitions::usual(&folder, settings.prefix()),
            (None, _) => Definitions::default(),
        };
        let templates = catalogue::templates(settings, project, &definitions, roles)?;
        let is_offered = |name: &str| templates.iter().any(|template| template.name == name);
        definitions.note_missing_playbooks(is_offered);

        let mut workflows = Vec::new();
        for (name, choice) in laid_over(&definitions.workflows, &settings.workflows, workflow_over) {
            match Workflow::of(&name, choice, &templates) {
                Ok(workflow) => workflows.push(Arc::new(workflow)),
                Err(why) if settings.workflows.contains_key(&name) => return Err(wrong(Kind::Workflow, &name, &why)),
                Err(why) => definitions.leave_out(Kind::Workflow, &name, why),
            }
        }
        let mut schedules = Vec::new();
        for (name, choice) in laid_over(&definitions.schedules, &settings.schedules, schedule_over) {
            let is_chosen = settings.schedules.get(&name).is_some_and(|own| own.enabled != Some(false));
            let is_known = definitions.place_of(Kind::Schedule, &name).is_some();
            match Schedule::of(&name, choice, &templates, &workflows) {
                Ok(schedule) => schedules.push(schedule),
                Err(why) if is_chosen || !is_known => return Err(wrong(Kind::Schedule, &name, &why)),
                Err(why) => definitions.leave_out(Kind::Schedule, &name, why),
            }
        }

        let mut unserved = if config_as_code.is_some() { definitions.unserved } else { Vec::new() };
        unserved.retain(|own| match own.kind {
            Kind::Template => !is_offered(&own.name),
            Kind::Workflow => !workflows.iter().any(|workflow| workflow.name == own.name),
            Kind::Schedule => !schedules.iter().any(|schedule| schedule.name == own.name),
        });
        let defined_templates = definitions.templates.into_keys().filter(|_| config_as_code.is_some()).collect();
        let mut offer = Self { templates, workflows, schedules, unserved, defined_templates };
        if let Some((templates, schedule)) = inspection::offer(settings, roles)? {
            offer.templates.extend(templates);
            offer.schedules.push(schedule);
        }
        Ok(offer)
    }
}

fn wrong(kind: Kind, name: &str, why: &str) -> Error {
    Error::Setting(format!("the {} {name} {why}", kind.word()))
}

fn laid_over<T: Clone + Default>(
    defined: &BTreeMap<String, T>,
    chosen: &BTreeMap<String, T>,
    over: fn(T, T) -> T,
) -> BTreeMap<String, T> {
    let mut all = defined.clone();
    for (name, choice) in chosen {
        let below = all.remove(name).unwrap_or_default();
        all.insert(name.clone(), over(choice.clone(), below));
    }
    all
}

fn workflow_over(chosen: WorkflowChoice, defined: WorkflowChoice) -> WorkflowChoice {
    WorkflowChoice {
        nodes: chosen.nodes.or(defined.nodes),
        extra_vars: defined.extra_vars.into_iter().chain(chosen.extra_vars).collect(),
        simultaneous: chosen.simultaneous.or(defined.simultaneous),
        recovers: chosen.recovers.or(defined.recovers),
        takes_variables: chosen.takes_variables.or(defined.takes_variables),
    }
}

fn schedule_over(chosen: ScheduleChoice, defined: ScheduleChoice) -> ScheduleChoice {
    ScheduleChoice {
        template: chosen.template.or(defined.template),
        rrule: chosen.rrule.or(defined.rrule),
        enabled: chosen.enabled.or(defined.enabled),
        extra_vars: defined.extra_vars.into_iter().chain(chosen.extra_vars).collect(),
        selection: defined.selection,
    }
}
