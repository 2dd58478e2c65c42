//! Finds what cannot run, before anything runs.

mod templates;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value};
pub use templates::{inherited_problems, template_file_problems, template_problems, value_problems};

use super::include::Include;
use super::play::Running;
use super::task::{Occasion, loop_variables};
use super::{Engine, Frame};
use crate::modules::FailureKind;
use crate::playbook::{Action, Play, Problem, ProblemKind, Step, Task};
use crate::template::{Overlay, Surroundings, Templar, Variables};

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// What could not be looked into, and why.
    pub unchecked: Vec<Problem>,
    /// Those of the playbooks and the roles, beside which Ansible looks for plugins.
    pub folders: Vec<PathBuf>,
}

impl Engine<'_> {
    /// Follows every include whose name can be told now, unless its condition is certainly false. Contacts nothing.
    pub fn preflight(&self, plays: &[Play]) -> Findings {
        let mut walk = Walk {
            offline: self.library.surroundings.offline(),
            found: Findings::default(),
            set_later: Map::new(),
            doubts: 0,
            has_unread_variables: false,
            visited: HashSet::new(),
        };
        for play in plays {
            let running = self.idle(play);
            walk.found.folders.push(play.dir.clone());
            let mut hosts = self.name_and_hosts(play).map(|(_, hosts)| hosts).unwrap_or_default();
            hosts.extend(hosts.is_empty().then(String::new));
            for host in &hosts {
                match running.load_vars_files(host, true).and_then(|()| self.inventory_variables(host, &play.dir)) {
                    Ok(_) => {}
                    Err(problem) => walk.found.problems.push(problem),
                }
            }
            walk.found.problems.extend(inherited_problems(&play.inherited));
            for (index, steps) in play.sections.iter().chain([&play.handlers]).enumerate() {
                walk.doubts = usize::from(index == play.sections.len() || self.options.start_at.is_some());
                walk.found.problems.extend(template_problems(steps));
                walk.steps(&running, steps, &running.frame, &hosts);
            }
            // Another play may have other hosts, which would not have these values.
            walk.forget_values();
        }
        let Findings { problems, unchecked, mut folders } = walk.found;
        folders.sort();
        folders.dedup();
        let judged = problems.into_iter().map(|problem| problem.given_plugins_in(folders.iter().map(PathBuf::as_path)));
        Findings { problems: distinct(judged.collect()), unchecked: distinct(unchecked), folders }
    }
}

pub fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(format!("{:?} {}", problem.position, problem.message)));
    problems
}

struct Walk {
    offline: Surroundings,
    found: Findings,
    /// The variables that the tasks so far set while they run: unknown, unless a `set_fact` surely gives one value.
    set_later: Map,
    /// How many of the blocks and includes around the current task may be passed over, or gone through again.
    doubts: usize,
    /// After `include_vars`, a fact that is worked out could miss a variable.
    has_unread_variables: bool,
    visited: HashSet<String>,
}

/// A name such as `ansible_os_family` is undefined now, but may be gathered by the time that it is read.
struct WithFactsToCome<'a>(&'a dyn Variables);

impl Variables for WithFactsToCome<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let may_be_a_fact = name.starts_with("ansible_") && name != "ansible_eda";
        self.0.get(name).or_else(|| may_be_a_fact.then(|| Value::unknown("the facts")))
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }
}

impl Walk {
    fn steps(&mut self, running: &Running<'_>, steps: &[Step], frame: &Arc<Frame>, hosts: &[String]) {
        for step in steps {
            match step {
                Step::Block(block) => {
                    self.found.folders.extend(block.role.iter().map(|role| role.path.clone()));
                    // With a `rescue`, the play goes on though the body may have been cut short.
                    self.doubting(!block.rescue.is_empty(), |walk| {
                        for steps in [&block.body, &block.rescue, &block.always] {
                            walk.steps(running, steps, &frame.of_block(block), hosts);
                        }
                    });
                }
                Step::Task(task) => self.task(running, task, frame, hosts),
            }
        }
    }

    fn forget_values(&mut self) {
        self.set_later.iter_mut().for_each(|(name, value)| *value = Value::unknown(name.to_string()));
    }

    fn doubting(&mut self, is_in_doubt: bool, work: impl FnOnce(&mut Self)) {
        self.doubts += usize::from(is_in_doubt);
        work(self);
        self.doubts -= usize::from(is_in_doubt);
    }

    fn task(&mut self, running: &Running<'_>, task: &Task, outer: &Arc<Frame>, hosts: &[String]) {
        let frame = outer.with(&task.inherited);
        match task.action {
            Action::IncludeTasks(_) | Action::IncludeRole(_) => self.follow(running, task, outer, hosts),
            Action::Module(module) if module.name() == "template" => {
                let source = task.arguments.get("src").and_then(|name| {
                    files::find(&frame.search_path(&task.position, &running.play.dir), "templates", name.as_str()?)
                });
                match source {
                    Some(path) => self.found.problems.extend(template_file_problems(&path)),
                    None => self.note_unchecked(task, "its template is only found while the playbook runs"),
                }
            }
            Action::Module(module) if module.name() == "set_fact" => self.set_facts(running, task, &frame, hosts),
            Action::Module(module) if module.name() == "include_vars" => self.has_unread_variables = true,
            _ => {}
        }
        if let Some(name) = &task.register {
            self.set_later.set(name, Value::unknown(name));
        }
    }

    fn note_unchecked(&mut self, task: &Task, why: &str) {
        let message = format!("`{}`: {why}", crate::modules::short_name(&task.action_name));
        self.found.unchecked.push(Problem::missing(message, Some(&task.position)));
    }

    /// Playbooks choose their roles by facts that they set, so those that can be told now are worked out.
    fn set_facts(&mut self, running: &Running<'_>, task: &Task, frame: &Arc<Frame>, hosts: &[String]) {
        let mut facts = task.arguments.clone();
        facts.iter_mut().for_each(|(name, value)| *value = Value::unknown(name.to_string()));
        if let ([host], None) = (hosts, &task.repeat) {
            let occasion = Occasion { running, task, frame, host, sharing: &[] };
            if !running.is_selected(host, frame, task) {
                return;
            }
            let is_ruled_out = self.with_templar(&occasion, |templar| {
                let variables = WithFactsToCome(templar.variables);
                let templar = &templar.with(&variables);
                let mut waits_on = None;
                match occasion.false_condition(templar, &mut waits_on) {
                    Ok(Some(_)) => return true,
                    Ok(None) if waits_on.is_none() && self.doubts == 0 && !self.has_unread_variables => {}
                    _ => return false,
                }
                for (name, value) in &mut facts {
                    if let Some(known) = task.arguments.get(name).and_then(|given| templar.render_known(given).ok()) {
                        *value = known;
                    }
                }
                false
            });
            if is_ruled_out {
                return;
            }
        }
        self.set_later.extend(facts);
    }

    /// With the variables as the task will find them, as far as that can be told.
    fn with_templar<T>(&self, occasion: &Occasion<'_>, work: impl FnOnce(&Templar<'_>) -> T) -> T {
        let Occasion { running, task, frame, host, .. } = occasion;
        // Extra variables and an include's own outrank what is set later.
        let mut later = self.set_later.clone();
        later.retain(|name, _| {
            !running.engine.library.extra_vars.contains_key(name)
                && frame.chain().all(|frame| !frame.params.contains_key(name))
        });
        later.set("ansible_facts", Value::unknown("the facts"));
        running.templating(host, frame, &task.position, |templar| {
            let known = Overlay(&later, templar.variables);
            work(&Templar::new(&known, &self.offline, templar.search_path))
        })
    }

    fn follow(&mut self, running: &Running<'_>, task: &Task, outer: &Arc<Frame>, hosts: &[String]) {
        let frame = outer.with(&task.inherited);
        let mut wanted: Vec<(Include, Vec<String>)> = Vec::new();
        for host in hosts.iter().filter(|host| running.is_selected(host, &frame, task)) {
            for outcome in self.includes_on(&Occasion { running, task, frame: &frame, host, sharing: &[] }) {
                let include = match outcome {
                    Ok(include) => include,
                    Err(why) => {
                        self.note_unchecked(task, &why);
                        // What it includes may set any fact anew.
                        self.forget_values();
                        continue;
                    }
                };
                match wanted.iter_mut().find(|(known, _)| known.arguments == include.arguments) {
                    Some((known, hosts)) => {
                        // One look serves all items, so it must hold for any of them.
                        known
                            .loop_variables
                            .iter_mut()
                            .filter(|(name, item)| include.loop_variables.get(*name) != Some(item))
                            .for_each(|(_, item)| *item = Value::unknown("the loop"));
                        hosts.extend((!hosts.contains(host)).then(|| host.clone()));
                    }
                    None => wanted.push((include, vec![host.clone()])),
                }
            }
        }
        let host_count = hosts.len();
        for (include, hosts) in wanted {
            // What is missing may be made by then, and Ansible does not look for it earlier either.
            let loaded = match running.load(task, outer, &include) {
                Ok(loaded) => loaded,
                Err(problem) => {
                    self.note_unchecked(task, &problem.message);
                    self.forget_values();
                    continue;
                }
            };
            let trail = outer.trail(&task.position);
            let is_recursive = trail[1..].iter().any(|outer| outer.to_string() == task.position.to_string());
            if is_recursive || !self.visited.insert(format!("{trail:?} {}", include.arguments)) {
                continue;
            }
            let (missing, problems): (Vec<_>, Vec<_>) =
                loaded.loader.problems.iter().cloned().partition(|problem| problem.kind == ProblemKind::Missing);
            self.found.unchecked.extend(missing);
            self.found.problems.extend(problems);
            let may_differ = include.depends_on.is_some() || task.repeat.is_some() || hosts.len() < host_count;
            for (steps, is_in_doubt) in [(&loaded.steps, may_differ), (&loaded.loader.handlers, true)] {
                self.found.problems.extend(template_problems(steps));
                self.doubting(is_in_doubt, |walk| walk.steps(running, steps, &loaded.frame, &hosts));
            }
        }
    }

    /// For each pass that may be made: what it includes, or why that cannot be told.
    fn includes_on(&self, occasion: &Occasion<'_>) -> Vec<Result<Include, String>> {
        self.with_templar(occasion, |templar| {
            let passes = occasion.task.repeat.as_ref().map_or(vec![Map::new()], |repeat| {
                let items = occasion.items(repeat, templar).unwrap_or(vec![Value::unknown("the loop")]);
                (0..items.len())
                    .filter_map(|index| loop_variables(&repeat.control, &items, index, templar).ok())
                    .collect()
            });
            let reachable = passes.iter().filter_map(|variables| {
                let overlay = Overlay(variables, templar.variables);
                let templar = templar.with(&overlay);
                let mut waits_on = None;
                match occasion.false_condition(&templar, &mut waits_on) {
                    Ok(Some(_)) => return None,
                    Ok(None) => {}
                    Err(gap) => waits_on = Some(gap.to_string()),
                }
                Some(occasion.include(&templar, variables, waits_on).map_err(|failure| match failure.kind {
                    FailureKind::Unknown => format!("what it includes waits on {}", failure.message),
                    _ => format!("what it includes cannot be told: {}", failure.message),
                }))
            });
            reachable.collect()
        })
    }
}
