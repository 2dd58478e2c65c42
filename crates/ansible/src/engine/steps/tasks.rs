//! One task on all its hosts, and which of them go on afterwards.

use std::slice;
use std::sync::Arc;

use rackwright_core::event::{Event, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Value, coerce};

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::{Frame, Part};
use crate::engine::task::{Done, Execution, HostTask};
use crate::playbook::{Action, Keyword, Problem, Step, Task};

/// The keywords that speak of all hosts together. The first host's values count.
struct SharedKeywords {
    run_once: bool,
    any_errors_fatal: bool,
    most_at_once: usize,
}

impl SharedKeywords {
    fn of(first: &HostTask<'_>) -> Self {
        let run = first.batch.run;
        let always_runs_once =
            matches!(first.task.action, Action::Module(module) if ["add_host", "pause"].contains(&module.name()));
        let run_once = first.keyword(Keyword::RunOnce).to_bool() == Some(true) || always_runs_once;
        let is_fatal_by_default = run.library.settings.get("ANY_ERRORS_FATAL").truthy();
        let any_errors_fatal = first.keyword(Keyword::AnyErrorsFatal).to_bool().unwrap_or(is_fatal_by_default);
        let most_at_once = match coerce::to_int(&first.keyword(Keyword::Throttle)) {
            Some(throttle) if throttle > 0 => run.options.forks.min(throttle as usize),
            _ => run.options.forks,
        };
        Self { run_once, any_errors_fatal, most_at_once }
    }
}

impl StepRunner<'_> {
    pub(super) fn run_task(&self, task: &Arc<Task>, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.with(&task.inherited);
        let Some(first_host) = hosts.first() else { return Progress::default() };
        let first = HostTask { batch: self.batch, task, frame: &frame, host: first_host };
        if !first.is_selected() {
            return Progress::of(hosts);
        }
        let name = first.name();
        if self.batch.run.start_at.is_ahead_of(&name) && !self.is_gathering_facts(task) {
            return Progress::of(hosts);
        }
        self.batch.run.tell(&Event::TaskStarted { name: &name, is_handler: frame.is_in(Part::Handler) });
        if let Action::Meta(meta) = task.action {
            return self.run_meta(meta, task, &frame, &name, hosts);
        }

        let keywords = SharedKeywords::of(&first);
        let running_on = if keywords.run_once { &hosts[..1] } else { &hosts[..] };
        let done = runtime::in_parallel(running_on, keywords.most_at_once, |host| {
            let sharing = if keywords.run_once { &hosts } else { slice::from_ref(host) };
            self.execute(&Execution { host_task: HostTask { host, ..first }, sharing }, &name)
        });
        let progress = self.sort_out(&first, &keywords, &hosts, &done);
        self.run_includes(task, outer, done, progress)
    }

    fn is_gathering_facts(&self, task: &Arc<Task>) -> bool {
        matches!(&self.batch.play.gather_facts, Step::Task(gathering) if Arc::ptr_eq(gathering, task))
    }

    fn execute(&self, execution: &Execution<'_>, name: &str) -> Done {
        let done = execution.perform(name);
        let report = &done.report;
        let may_change = report.depends_on.is_some() && !report.changes.is_empty();
        if report.status == Status::Changed || may_change {
            self.notify_handlers(execution);
        }
        // An include counts once for each file that it brings in.
        if done.includes.is_empty() || report.status == Status::Failed {
            self.batch.run.publish(report);
        }
        done
    }

    fn notify_handlers(&self, execution: &Execution<'_>) {
        let run = self.batch.run;
        for complaint in self.handlers.notify(&execution.host_task, execution.sharing) {
            if matches!(run.library.settings.get("ERROR_ON_MISSING_HANDLER"), Value::Bool(false)) {
                run.warn(&complaint);
            } else {
                self.stop(Stop::Problem(Problem::missing(complaint, Some(&execution.host_task.task.position))));
            }
        }
    }

    /// Notes which hosts the task has lost, and stops the batch if they are too many.
    ///
    /// `done` has an entry for each host, or with `run_once` for the first alone.
    fn sort_out(&self, first: &HostTask<'_>, keywords: &SharedKeywords, hosts: &[String], done: &[Done]) -> Progress {
        let is_any_lost = done.iter().any(|done| done.has_failed() || done.is_unreachable());
        let all_fail = is_any_lost && (keywords.any_errors_fatal || keywords.run_once || runtime::is_stopping());
        let mut progress = Progress::default();
        for (index, host) in hosts.iter().enumerate() {
            let own = done.get(index);
            if own.is_some_and(Done::is_unreachable) {
                self.batch.run.hosts.with(host, |host| host.is_unreachable = true);
            } else if all_fail || own.is_some_and(Done::has_failed) {
                let result = own.unwrap_or(&done[0]).report.result.clone();
                HostTask { host, ..*first }.fail_host(result);
                progress.failed.push(host.clone());
            } else {
                progress.alive.push(host.clone());
            }
        }
        let too_many_lost = self.max_fail_percentage.is_some_and(|most| self.batch.hosts.lost_percentage() > most);
        let is_fatal = all_fail && keywords.any_errors_fatal && !first.frame.is_in(Part::Rescuable);
        if too_many_lost || is_fatal {
            self.stop(Stop::Fatal);
        }
        progress
    }
}
