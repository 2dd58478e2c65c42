//! Going through plays in the order of a run, and into their includes.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::Value;

use super::findings::Findings;
use super::forecast::{Certainty, Forecast};
use super::ways::Met;
use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::frame::{Frame, Part};
use crate::engine::include::Include;
use crate::engine::play::name_and_hosts;
use crate::engine::run_state::RunState;
use crate::engine::task::HostTask;
use crate::engine::template_checks::{inherited_problems, selected_problems, template_file_problems};
use crate::engine::vars_files::{Strictness, load_vars_files};
use crate::modules::bridged::works_only_locally;
use crate::modules::short_name;
use crate::playbook::{Action, Play, Problem, ProblemKind, Step, Task};

pub fn check(run: &RunState<'_>, plays: &[Play]) -> Findings {
    let mut walk = Walk {
        found: Findings::default(),
        forecast: Forecast::new(&run.library.surroundings),
        visited: HashSet::new(),
    };
    for play in plays {
        walk.play(run, play);
    }
    walk.found.finished(run.library.surroundings.bridge())
}

struct Walk {
    found: Findings,
    forecast: Forecast,
    /// Each include that was followed, by its trail and its arguments.
    visited: HashSet<String>,
}

/// Where in a play the walk is.
#[derive(Clone, Copy)]
struct Spot<'a> {
    batch: &'a Batch<'a>,
    frame: &'a Arc<Frame>,
    hosts: &'a [String],
    /// A block or include around it may be passed over, cut short or gone through again.
    is_in_doubt: bool,
}

impl Spot<'_> {
    fn selects(&self, task: &Task, frame: &Frame) -> bool {
        self.hosts.iter().any(|host| HostTask { batch: self.batch, task, frame, host }.is_selected())
    }
}

/// An include, and the hosts that may get to it.
struct Wanted {
    include: Include,
    hosts: Vec<String>,
}

impl Wanted {
    /// One look serves all items, so it must hold for any of them.
    fn merge(&mut self, other: &Include, host: &String) {
        for (name, item) in &mut self.include.loop_variables {
            if other.loop_variables.get(name) != Some(item) {
                *item = Value::unknown("the loop");
            }
        }
        if !self.hosts.contains(host) {
            self.hosts.push(host.clone());
        }
    }
}

impl Walk {
    fn play(&mut self, run: &RunState<'_>, play: &Play) {
        let batch = Batch::unstarted(run, play);
        let is_first = self.found.folders.is_empty();
        self.found.folders.push(play.dir.clone());
        let hosts = match name_and_hosts(run, play) {
            Ok((_, hosts)) if !hosts.is_empty() => hosts,
            _ => vec![NO_HOST.to_owned()],
        };
        for host in &hosts {
            match load_variables(&batch, host) {
                // An earlier play may write the file.
                Err(problem) if problem.kind == ProblemKind::Missing && !is_first => self.found.unchecked.push(problem),
                Err(problem) => self.found.problems.push(problem),
                Ok(()) => {}
            }
        }
        self.found.problems.extend(inherited_problems(&play.inherited));
        let starts_midway = run.options.start_at.is_some();
        let spot = Spot { batch: &batch, frame: &batch.frame, hosts: &hosts, is_in_doubt: starts_midway };
        for section in &play.sections {
            self.check_steps(section, spot);
        }
        self.check_steps(
            &play.handlers,
            Spot { frame: &batch.frame.of_part(Part::Handler), is_in_doubt: true, ..spot },
        );
        // Another play may have other hosts, which would not have these values.
        self.forecast.forget_values();
    }

    fn check_steps(&mut self, steps: &[Step], spot: Spot<'_>) {
        self.found.problems.extend(selected_problems(steps, spot.frame, &|task, frame| spot.selects(task, frame)));
        self.steps(steps, spot);
    }

    fn steps(&mut self, steps: &[Step], spot: Spot<'_>) {
        for step in steps {
            match step {
                Step::Block(block) => {
                    if let Some(role) = &block.role {
                        self.found.folders.push(role.path.clone());
                    }
                    let frame = spot.frame.of_block(block);
                    // With a `rescue`, the play goes on though the body may have been cut short.
                    let is_in_doubt = spot.is_in_doubt || !block.rescue.is_empty();
                    for part in block.parts() {
                        self.steps(part, Spot { frame: &frame, is_in_doubt, ..spot });
                    }
                    self.steps(
                        &block.handlers,
                        Spot { frame: &frame.of_part(Part::Handler), is_in_doubt: true, ..spot },
                    );
                }
                Step::Task(task) => self.task(task, spot),
            }
        }
    }

    fn task(&mut self, task: &Arc<Task>, spot: Spot<'_>) {
        let mut met = Met::new(task);
        match task.action {
            Action::IncludeTasks(_) | Action::IncludeRole(_) => {
                for wanted in self.wanted_includes(task, spot) {
                    self.follow(&wanted, task, spot);
                }
            }
            Action::Module(module) => match module.name() {
                "template" if spot.selects(task, &spot.frame.with_task(task)) => {
                    met.template = self.check_template_file(task, spot)
                }
                "set_fact" => self.set_facts(task, spot),
                "include_vars" => self.forecast.note_unread_variables(),
                _ if works_only_locally(module) => self.check_hosts(task, spot, &mut met),
                _ => {}
            },
            Action::Unresolved if task.lacks.is_empty() => self.note_unchecked(task, "its module depends on variables"),
            Action::Unresolved | Action::Meta(_) => {}
        }
        if let Some(name) = &task.register {
            self.forecast.note_registered(name);
        }
        if task.lacks.is_empty() || spot.selects(task, &spot.frame.with_task(task)) {
            self.found.tasks.push(met);
        }
    }

    /// For a module that needs Python if its host is remote.
    fn check_hosts(&mut self, task: &Task, spot: Spot<'_>, met: &mut Met) {
        let frame = spot.frame.with_task(task);
        let hosts = spot.hosts.iter().filter(|host| *host != NO_HOST);
        let mut host_tasks = hosts.map(|host| HostTask { batch: spot.batch, task, frame: &frame, host });
        let Some(certainty) = host_tasks.find_map(|host_task| self.forecast.runs_remotely(&host_task)) else { return };
        met.is_on_remote_host = true;
        if let Some(mut problem) = met.remote_problem(spot.batch.run.library.surroundings.bridge()) {
            if spot.is_in_doubt || certainty == Certainty::Perhaps {
                problem.kind = ProblemKind::FailsIfReached;
            }
            self.found.problems.push(problem);
        }
    }

    /// Gives the file, if it is found.
    fn check_template_file(&mut self, task: &Task, spot: Spot<'_>) -> Option<PathBuf> {
        let search_path = spot.frame.search_path(&task.position, &spot.batch.play.dir);
        let name = task.arguments.get("src").and_then(Value::as_str);
        let found = name.and_then(|name| files::find(&search_path, "templates", name));
        match &found {
            Some(path) => self.found.problems.extend(template_file_problems(path)),
            None => self.note_unchecked(task, "its template is only found while the playbook runs"),
        }
        found
    }

    fn set_facts(&mut self, task: &Task, spot: Spot<'_>) {
        match spot.hosts {
            [host] if task.repeat.is_none() => {
                let frame = spot.frame.with(&task.inherited);
                let host_task = HostTask { batch: spot.batch, task, frame: &frame, host };
                if host_task.is_selected() {
                    self.forecast.work_out_facts(&host_task, !spot.is_in_doubt);
                }
            }
            _ => self.forecast.note_unknown_facts(task),
        }
    }

    fn wanted_includes(&mut self, task: &Task, spot: Spot<'_>) -> Vec<Wanted> {
        let frame = spot.frame.with_task(task);
        let mut wanted: Vec<Wanted> = Vec::new();
        for host in spot.hosts {
            let host_task = HostTask { batch: spot.batch, task, frame: &frame, host };
            if !host_task.is_selected() {
                continue;
            }
            for outcome in self.forecast.includes(&host_task) {
                match outcome {
                    Ok(include) => match wanted.iter_mut().find(|known| known.include.arguments == include.arguments) {
                        Some(known) => known.merge(&include, host),
                        None => wanted.push(Wanted { include, hosts: vec![host.clone()] }),
                    },
                    Err(why) => self.note_unfollowed(task, &why),
                }
            }
        }
        wanted
    }

    fn follow(&mut self, wanted: &Wanted, task: &Task, spot: Spot<'_>) {
        let Wanted { include, hosts } = wanted;
        // What is missing may be made by then, and Ansible does not look for it earlier either.
        let loaded = match include.load(spot.batch, task, spot.frame) {
            Ok(loaded) => loaded,
            Err(problem) => return self.note_unfollowed(task, &problem.message),
        };
        let trail = spot.frame.trail(&task.position);
        let is_recursive = trail[1..].iter().any(|outer| outer.to_string() == task.position.to_string());
        if is_recursive || !self.visited.insert(format!("{trail:?} {}", include.arguments)) {
            return;
        }
        for problem in loaded.loader.problems {
            if problem.kind == ProblemKind::Missing {
                self.found.unchecked.push(problem);
            } else {
                self.found.problems.push(problem);
            }
        }
        let may_differ = include.depends_on.is_some() || task.repeat.is_some() || hosts.len() < spot.hosts.len();
        let inside = Spot { frame: &loaded.frame, hosts, is_in_doubt: spot.is_in_doubt || may_differ, ..spot };
        self.check_steps(&loaded.steps, inside);
    }

    fn note_unfollowed(&mut self, include: &Task, why: &str) {
        self.note_unchecked(include, why);
        // What it includes may set any fact anew.
        self.forecast.forget_values();
    }

    fn note_unchecked(&mut self, task: &Task, why: &str) {
        let message = format!("`{}`: {why}", short_name(&task.action_name));
        self.found.unchecked.push(Problem::missing(message, Some(&task.position)));
    }
}

fn load_variables(batch: &Batch<'_>, host: &str) -> Result<(), Problem> {
    load_vars_files(batch, host, Strictness::Lenient)?;
    batch.run.inventory.variables(host, &batch.play.dir, batch.run.library)?;
    Ok(())
}
