//! The variables as a task will find them, as far as that can be told without running anything.
//!
//! Playbooks choose their roles by facts that they set, so those that can be told now are worked out.

use std::sync::Arc;

use std::borrow::Cow;

use rackwright_core::value::{Map, MapExt, Value};

use crate::engine::include::Include;
use crate::engine::task::{HostTask, Keywords, connect, loops};
use crate::modules::FailureKind;
use crate::playbook::{Keyword, Task};
use crate::template::{Overlay, Surroundings, Templar, Variables};

#[derive(PartialEq)]
pub enum Certainty {
    Perhaps,
    Surely,
}

pub struct Forecast {
    offline: Surroundings,
    /// The variables that the tasks so far set while they run: unknown, unless a `set_fact` surely gives one value.
    set_later: Map,
    /// After `include_vars`, a fact that is worked out could miss a variable.
    has_unread_variables: bool,
}

impl Forecast {
    pub fn new(surroundings: &Surroundings) -> Self {
        Self { offline: surroundings.offline(), set_later: Map::new(), has_unread_variables: false }
    }

    pub fn forget_values(&mut self) {
        self.set_later = all_unknown(&self.set_later);
    }

    pub fn note_registered(&mut self, name: &str) {
        self.set_later.set(name, Value::unknown(name));
    }

    pub fn note_unread_variables(&mut self) {
        self.has_unread_variables = true;
    }

    /// For a `set_fact` that has a loop, or several hosts.
    pub fn note_unknown_facts(&mut self, task: &Task) {
        self.set_later.extend(all_unknown(&task.arguments));
    }

    /// For a `set_fact` without a loop, on the only host.
    pub fn work_out_facts(&mut self, host_task: &HostTask<'_>, is_surely_reached: bool) {
        let written = &host_task.task.arguments;
        let can_be_told = is_surely_reached && !self.has_unread_variables;
        let facts = self.templating(host_task, |templar| {
            let variables = WithFactsToCome(templar.variables);
            let templar = templar.with(&variables);
            let mut waits_on = None;
            match Keywords::new(host_task, &templar).false_condition(&mut waits_on) {
                Ok(Some(_)) => Map::new(),
                Ok(None) if waits_on.is_none() && can_be_told => rendered_or_unknown(written, &templar),
                _ => all_unknown(written),
            }
        });
        self.set_later.extend(facts);
    }

    /// For each item that may be reached: what it includes, or why that cannot be told.
    pub fn includes(&self, host_task: &HostTask<'_>) -> Vec<Result<Include, String>> {
        self.templating(host_task, |templar| {
            let items = variables_of_items(host_task.task, templar);
            items.iter().filter_map(|variables| include_of_item(host_task, templar, variables)).collect()
        })
    }

    /// Whether the task gets to run on a host other than this machine. `None` if not, or if its host cannot be told.
    pub fn runs_remotely(&self, host_task: &HostTask<'_>) -> Option<Certainty> {
        self.templating(host_task, |templar| {
            let keywords = Keywords::new(host_task, templar);
            let delegate = keywords.value(Keyword::DelegateTo).ok()?;
            let target = if delegate.truthy() { delegate.to_string() } else { host_task.host.to_owned() };
            let is_listed = host_task.batch.run.inventory.read().hosts.contains_key(&target);
            if !is_listed || connect(host_task, templar, &target).ok()?.is_local() || !host_task.is_selected() {
                return None;
            }
            let mut waits_on = None;
            let condition = keywords.false_condition(&mut waits_on);
            let may_be_set = self.has_unread_variables || self.set_later.contains_key("ansible_connection");
            match condition {
                Ok(Some(_)) => None,
                Ok(None) if waits_on.is_none() && !may_be_set => Some(Certainty::Surely),
                _ => Some(Certainty::Perhaps),
            }
        })
    }

    fn templating<T>(&self, host_task: &HostTask<'_>, work: impl FnOnce(&Templar<'_>) -> T) -> T {
        // Extra variables and an include's own outrank what is set later.
        let extra = host_task.batch.run.library.extra_vars.keys();
        let outranking = extra.chain(host_task.frame.parameters().flat_map(Map::keys));
        // A copy for each task would make a long playbook's preflight quadratic.
        let mut later = Cow::Borrowed(&self.set_later);
        for name in outranking.filter(|name| self.set_later.contains_key(*name)) {
            later.to_mut().shift_remove(name);
        }
        let facts = Map::from([("ansible_facts".into(), Value::unknown("the facts"))]);
        host_task.templating(|templar| {
            let with_later = Overlay(&later, templar.variables);
            let known = Overlay(&facts, &with_later);
            work(&Templar::new(&known, &self.offline, templar.search_path))
        })
    }
}

fn all_unknown(variables: &Map) -> Map {
    variables.keys().map(|name| (name.clone(), Value::unknown(name.to_string()))).collect()
}

fn rendered_or_unknown(variables: &Map, templar: &Templar<'_>) -> Map {
    let mut rendered = Map::new();
    for (name, written) in variables {
        let value = templar.render_known(written).unwrap_or_else(|_| Value::unknown(name.to_string()));
        rendered.insert(name.clone(), value);
    }
    rendered
}

/// A task without a loop counts as one item, and so does a loop that cannot be told.
fn variables_of_items(task: &Task, templar: &Templar<'_>) -> Vec<Map> {
    let Some(repeat) = &task.repeat else { return vec![Map::new()] };
    let items =
        loops::items(task, repeat, templar).unwrap_or_else(|_| Arc::new(vec![Value::unknown("the loop")].into()));
    (0..items.len()).filter_map(|index| loops::variables(&repeat.control, &items, index, templar).ok()).collect()
}

/// `None` if the item's condition is certainly false.
fn include_of_item(
    host_task: &HostTask<'_>,
    templar: &Templar<'_>,
    loop_variables: &Map,
) -> Option<Result<Include, String>> {
    let overlay = Overlay(loop_variables, templar.variables);
    let templar = templar.with(&overlay);
    let mut waits_on = None;
    match Keywords::new(host_task, &templar).false_condition(&mut waits_on) {
        Ok(Some(_)) => return None,
        Ok(None) => {}
        Err(gap) => waits_on = Some(gap.to_string()),
    }
    let include = Include::render(host_task.task, &templar, loop_variables, waits_on);
    Some(include.map_err(|failure| match failure.kind {
        FailureKind::Unknown => format!("what it includes waits on {}", failure.message),
        _ => format!("what it includes cannot be told: {}", failure.message),
    }))
}

/// A name such as `ansible_os_family` is undefined now, but may be gathered by the time that it is read.
struct WithFactsToCome<'a>(&'a dyn Variables);

impl Variables for WithFactsToCome<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        // Event-Driven Ansible gives `ansible_eda` as an extra variable, so it is there now or never.
        let may_be_a_fact = name.starts_with("ansible_") && name != "ansible_eda";
        self.0.get(name).or_else(|| may_be_a_fact.then(|| Value::unknown("the facts")))
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }
}
