//! Tasks and blocks, on a set of hosts in lockstep.

use std::sync::Arc;

use rackwright_core::runtime;
use rackwright_core::value::{MapExt, Value, coerce, map};

use super::frame::Part;
use super::play::Running;
use super::state::Stop;
use super::task::Done;
use super::{Event, Frame, Status};
use crate::playbook::{Action, Block, Keyword, Step, Task};

/// Where the hosts that started some steps have got to. One that is unreachable, or ended its play, is in none.
#[derive(Default)]
pub struct Progress {
    pub alive: Vec<String>,
    pub failed: Vec<String>,
    /// By `meta: end_role`.
    pub left_role: Vec<String>,
}

impl Progress {
    pub fn of(alive: Vec<String>) -> Self {
        Self { alive, ..Self::default() }
    }

    /// Takes the living hosts through more steps.
    pub fn then(&mut self, run: impl FnOnce(Vec<String>) -> Self) {
        let alive = std::mem::take(&mut self.alive);
        self.join(run(alive));
    }

    pub fn join(&mut self, other: Self) {
        self.alive.extend(other.alive);
        self.failed.extend(other.failed);
        self.left_role.extend(other.left_role);
    }
}

impl Running<'_> {
    pub fn run_steps(&self, steps: &[Step], frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
        for step in steps {
            let is_stopped = self
                .batch
                .lock()
                .stop
                .as_ref()
                .is_some_and(|stop| !(matches!(stop, Stop::Fatal) && frame.is_in(Part::Always)));
            if is_stopped {
                progress.alive.clear();
            }
            if progress.alive.is_empty() {
                break;
            }
            progress.then(|hosts| match step {
                Step::Block(block) => self.run_block(block, frame, hosts),
                Step::Task(task) => self.run_task(task, frame, hosts),
            });
        }
        progress
    }

    fn run_block(&self, block: &Block, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.of_block(block);
        let identity = block.role.as_ref().and_then(|role| role.identity.clone());
        let has_run = |host: &String| {
            identity
                .clone()
                .is_some_and(|identity| self.batch.lock().completed_roles.contains(&(host.clone(), identity)))
        };
        let (done_before, starting): (Vec<_>, Vec<_>) = hosts.iter().cloned().partition(has_run);
        let tasks_run = |host: &String| self.engine.with_host(host, |host| host.tally.ok);
        let run_before: Vec<_> = starting.iter().map(|host| (host.clone(), tasks_run(host))).collect();

        let mut progress = self.run_steps(
            &block.body,
            &if block.rescue.is_empty() { frame.clone() } else { frame.of_part(Part::Rescuable) },
            starting,
        );
        if !block.rescue.is_empty() {
            let failed = std::mem::take(&mut progress.failed);
            progress.join(self.run_steps(&block.rescue, &frame, self.in_order(failed)));
        }
        if !block.always.is_empty() {
            let failed = std::mem::take(&mut progress.failed);
            progress.then(|alive| {
                self.run_steps(
                    &block.always,
                    &frame.of_part(Part::Always),
                    self.in_order([alive, failed.clone()].concat()),
                )
            });
            progress.alive.retain(|host| !failed.contains(host));
            progress.failed = self.in_order([progress.failed, failed].concat());
        }
        if block.role.is_some() {
            progress.alive.append(&mut progress.left_role);
        }
        // A role whose every task was skipped has not run.
        let completed = run_before
            .into_iter()
            .filter(|(host, before)| tasks_run(host) > *before)
            .filter_map(|(host, _)| Some((host, identity.clone()?)))
            .collect::<Vec<_>>();
        self.batch.lock().completed_roles.extend(completed);
        progress.alive = self.in_order([progress.alive, done_before].concat());
        progress
    }

    pub fn in_order(&self, hosts: Vec<String>) -> Vec<String> {
        let hosts: std::collections::HashSet<_> = hosts.into_iter().collect();
        self.hosts.iter().filter(|host| hosts.contains(*host)).cloned().collect()
    }

    /// A keyword's value on one host, or null.
    pub fn keyword(&self, host: &str, frame: &Frame, task: &Task, keyword: Keyword) -> Value {
        let render = |value| self.templating(host, frame, &task.position, |templar| templar.render_known(value));
        frame.keyword(keyword).map(render).and_then(Result::ok).unwrap_or_default()
    }

    pub fn task_name(&self, host: &str, frame: &Frame, task: &Task) -> String {
        let render = |name: &Value| {
            self.templating(host, frame, &task.position, |templar| templar.render_known(name).unwrap_or(name.clone()))
        };
        let own = task
            .name
            .as_ref()
            .map_or(task.action_name.clone(), |name| rackwright_core::value::secret::hide(&render(name)).to_string());
        frame.roles().next().map_or(own.trim().to_owned(), |role| format!("{} : {}", role.name, own.trim()))
    }

    pub fn is_selected(&self, host: &str, frame: &Frame, task: &Task) -> bool {
        let tags = frame.tags(|tag| {
            self.templating(host, frame, &task.position, |templar| templar.render_known(tag).unwrap_or_default())
        });
        frame.is_in(Part::Handler) || self.engine.options.tags.admits(&tags)
    }

    fn is_before_start(&self, name: &str, task: &Arc<Task>) -> bool {
        let is_gathering = matches!(&self.play.gather_facts, Step::Task(gather) if Arc::ptr_eq(gather, task));
        let is_start = |wanted: &String| {
            [name, name.split_once(" : ").map_or(name, |(_, own)| own)]
                .iter()
                .any(|name| name == wanted || glob::Pattern::new(wanted).is_ok_and(|glob| glob.matches(name)))
        };
        let mut state = self.engine.state.lock();
        state.awaits_start &= !self.engine.options.start_at.as_ref().is_some_and(is_start);
        state.awaits_start && !is_gathering
    }

    pub fn run_task(&self, task: &Arc<Task>, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.with(&task.inherited);
        let Some(first) = hosts.first().filter(|first| self.is_selected(first, &frame, task)) else {
            return Progress::of(hosts);
        };
        let name = self.task_name(first, &frame, task);
        if self.is_before_start(&name, task) {
            return Progress::of(hosts);
        }
        (self.engine.listener)(&Event::TaskStarted { name: &name, is_handler: frame.is_in(Part::Handler) });
        if let Action::Meta(meta) = task.action {
            return self.run_meta(meta, task, &frame, &name, hosts);
        }
        let keyword = |keyword| self.keyword(first, &frame, task, keyword);
        let run_once = keyword(Keyword::RunOnce).to_bool() == Some(true)
            || matches!(task.action, Action::Module(module) if ["add_host", "pause"].contains(&module.name()));
        let is_fatal = keyword(Keyword::AnyErrorsFatal)
            .to_bool()
            .unwrap_or(self.engine.library.settings.get("ANY_ERRORS_FATAL").truthy());
        let throttle = coerce::to_int(&keyword(Keyword::Throttle))
            .filter(|limit| *limit > 0)
            .map_or(usize::MAX, |limit| limit as usize);
        let (running_on, limit) =
            (if run_once { &hosts[..1] } else { &hosts[..] }, self.engine.options.forks.min(throttle));
        let done: Vec<Done> = runtime::in_parallel(running_on, limit, |host| {
            self.perform(task, &frame, &name, host, if run_once { &hosts } else { std::slice::from_ref(host) })
        });

        let is_lost = |done: &Done, status| done.report.status == status && !done.report.is_ignored;
        let all_fail = done.iter().any(|done| is_lost(done, Status::Failed) || is_lost(done, Status::Unreachable))
            && (is_fatal || run_once || runtime::is_stopping());
        let mut progress = Progress::default();
        for (index, host) in hosts.iter().enumerate() {
            match done.get(index) {
                Some(done) if is_lost(done, Status::Unreachable) => {
                    self.engine.with_host(host, |host| host.is_unreachable = true)
                }
                own if all_fail || own.is_some_and(|done| is_lost(done, Status::Failed)) => {
                    self.fail_host(host, &frame, task, own.unwrap_or(&done[0]).report.result.clone().into());
                    progress.failed.push(host.clone());
                }
                _ => progress.alive.push(host.clone()),
            }
        }
        let lost =
            self.hosts.iter().filter(|host| self.engine.with_host(host, |host| host.has_failed || host.is_unreachable));
        let too_many_lost =
            self.max_fail_percentage.is_some_and(|most| lost.count() as f64 * 100.0 / self.hosts.len() as f64 > most);
        if too_many_lost || (all_fail && is_fatal && !frame.is_in(Part::Rescuable)) {
            self.stop(Stop::Fatal);
        }
        self.run_includes(task, outer, done, progress)
    }

    pub fn fail_host(&self, host: &str, frame: &Frame, task: &Task, result: Value) {
        let failed_task = map! { "name" => task.name.clone().unwrap_or("".into()), "action" => &task.action_name, "args" => task.arguments.clone() };
        self.engine.with_host(host, |host| {
            if frame.is_in(Part::Rescuable) && !runtime::is_stopping() {
                host.set.set("ansible_failed_task", failed_task);
                host.set.set("ansible_failed_result", result);
            } else {
                host.has_failed = true;
            }
        });
    }
}
