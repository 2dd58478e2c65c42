//! One task on all its hosts, and which of them go on afterwards.

use std::slice;
use std::sync::Arc;

use rackwright_core::event::{Event, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Value};

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::{Frame, Part};
use crate::engine::task::{Done, Execution, HostTask, Keywords, tell_rescue};
use crate::engine::vars_files::{Strictness, load_vars_files};
use crate::playbook::{Action, Keyword, Problem, Step, Task};

/// The modules that act for all hosts at once.
const FOR_ALL_HOSTS: [&str; 2] = ["add_host", "pause"];

/// The keywords that speak of all hosts together. The first host's values count.
struct SharedKeywords {
    run_once: bool,
    /// With `run_once`, or by its module's nature.
    is_on_first_only: bool,
    any_errors_fatal: bool,
    ignore_errors: bool,
    throttle: Option<usize>,
}

impl SharedKeywords {
    fn of(first: &HostTask<'_>, keywords: &Keywords<'_>) -> Result<Self, Gap> {
        let run = first.batch.run;
        // A bad value of these fails the task on each host later.
        let lenient = |keyword| keywords.flag(keyword).ok().flatten();
        let is_for_all = matches!(first.task.action, Action::Module(module) if FOR_ALL_HOSTS.contains(&module.name()));
        let run_once = keywords.value_if_known(Keyword::RunOnce)?;
        let mut run_once = run_once.to_bool().unwrap_or(run_once.truthy());
        let mut any_errors_fatal =
            lenient(Keyword::AnyErrorsFatal).unwrap_or(run.library.settings.get("ANY_ERRORS_FATAL").truthy());
        if first.batch.strategy.is_free() {
            if is_for_all {
                return Err(Gap::Error(format!("`{}` cannot run under a free strategy", &*first.task.action_name)));
            }
            for (name, is_set) in [("run_once", &mut run_once), ("any_errors_fatal", &mut any_errors_fatal)] {
                if std::mem::take(is_set) {
                    run.warn_once(&format!("as in Ansible, `{name}` has no effect under a free strategy"));
                }
            }
        }
        let throttle = keywords.whole_number(Keyword::Throttle)?.and_then(|most| usize::try_from(most).ok());
        Ok(Self {
            run_once,
            is_on_first_only: run_once || is_for_all,
            any_errors_fatal,
            ignore_errors: lenient(Keyword::IgnoreErrors) == Some(true),
            throttle: throttle.filter(|most| *most > 0),
        })
    }
}

impl StepRunner<'_> {
    pub(super) fn run_task(&self, task: &Arc<Task>, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
        let role = outer.roles().next().filter(|_| !outer.is_in(Part::Handler));
        let due = progress.take_alive_if(|host| role.is_none_or(|role| !self.role_runs.would_repeat(role, host)));
        progress.join(self.run_due_task(task, outer, due));
        progress
    }

    fn run_due_task(&self, task: &Arc<Task>, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.with_task(task);
        let Some(first_host) = hosts.first() else { return Progress::default() };
        let first = HostTask { batch: self.batch, task, frame: &frame, host: first_host };
        if let Err(gap) = first.check_tags() {
            return self.refuse(task, gap);
        }
        if !first.is_selected() {
            return Progress::of(hosts);
        }
        let name = first.name();
        if self.batch.run.start_at.is_ahead_of(&name) && !self.is_gathering_facts(task) {
            return Progress::of(hosts);
        }
        let is_handler = frame.is_in(Part::Handler);
        self.batch.run.tell(&Event::TaskStarted { name: &name, is_handler, host_count: hosts.len() });
        if let Action::Meta(meta) = task.action {
            return self.run_meta(meta, task, &frame, &name, hosts);
        }
        let keywords = match first.templating(|templar| SharedKeywords::of(&first, &Keywords::new(&first, templar))) {
            Ok(keywords) => keywords,
            Err(gap) => return self.refuse(task, gap),
        };

        let done = self.execute_on_all(&first, &keywords, &hosts, &name);
        let mut progress = self.sort_out(&first, &keywords, &hosts, &done);
        let included = self.load_includes(task, outer, &done, &mut progress);
        let culprits = progress.failed.clone();
        let is_any_lost = !culprits.is_empty() || done.iter().any(Done::is_unreachable);
        // `ignore_unreachable` does not disarm `any_errors_fatal`.
        let is_any_unreached = done.iter().any(|done| done.report.status == Status::Unreachable);
        let is_fatal = keywords.any_errors_fatal && (is_any_lost || is_any_unreached);
        if (is_fatal || (is_any_lost && keywords.is_on_first_only)) && !keywords.ignore_errors {
            self.failures.spread(&culprits, keywords.any_errors_fatal);
            self.failures.catch_up(&mut progress, &frame);
        }
        if is_any_lost {
            self.stop_if_too_many_failed();
        }
        self.run_includes(&included, outer, culprits, progress)
    }

    /// Ends the run, for a keyword without which it cannot be told on which hosts the task runs.
    fn refuse(&self, task: &Task, gap: Gap) -> Progress {
        self.stop(Stop::Problem(Problem::missing(gap, Some(&task.position))));
        Progress::default()
    }

    fn is_gathering_facts(&self, task: &Arc<Task>) -> bool {
        matches!(&self.batch.play.gather_facts, Step::Task(gathering) if Arc::ptr_eq(gathering, task))
    }

    fn execute_on_all(
        &self,
        first: &HostTask<'_>,
        keywords: &SharedKeywords,
        hosts: &[String],
        name: &str,
    ) -> Vec<Done> {
        let forks = self.batch.run.options.forks;
        let running_on = if keywords.is_on_first_only { &hosts[..1] } else { hosts };
        let executions: Vec<_> = running_on
            .iter()
            .map(|host| Execution {
                host_task: HostTask { host, ..*first },
                sharing: if keywords.run_once { self.batch.hosts.of_batch } else { slice::from_ref(host) },
            })
            .collect();
        let most_at_once = keywords.throttle.unwrap_or(forks).min(forks);
        let done = runtime::in_parallel(&executions, most_at_once, |execution| {
            if self.batch.strategy.is_free() {
                self.throttle.in_turn(first.task, keywords.throttle, || self.execute(execution, name))
            } else {
                self.execute(execution, name)
            }
        });
        for (execution, done) in executions.iter().zip(&done) {
            execution.hand_over(done);
            if done.may_rename_vars_files() {
                self.reload_vars_files(execution.sharing);
            }
        }
        done
    }

    fn reload_vars_files(&self, hosts: &[String]) {
        if let Err(problem) = hosts.iter().try_for_each(|host| load_vars_files(self.batch, host, Strictness::Strict)) {
            self.stop(Stop::Problem(problem));
        }
    }

    fn execute(&self, execution: &Execution<'_>, name: &str) -> Done {
        let HostTask { task, frame, host, .. } = execution.host_task;
        let done = execution.perform(name);
        let report = &done.report;
        let may_change = report.depends_on.is_some() && !report.changes.is_empty();
        // Ansible learns that these have changed the inventory only after it has dealt with `notify`.
        let is_too_late = ["add_host", "group_by"].contains(&&*report.module) && task.changed_when.is_empty();
        if (report.status == Status::Changed || may_change) && !is_too_late {
            self.notify_handlers(&execution.host_task, &done.topics);
        }
        if let Some(role) = frame.roles().next()
            && !matches!(report.status, Status::Skipped | Status::Unreachable)
        {
            self.role_runs.note_task(role, host);
        }
        // An include counts once for each file that it brings in.
        if done.includes.is_empty() || report.status == Status::Failed {
            self.batch.run.publish(report);
        }
        done
    }

    fn notify_handlers(&self, notifier: &HostTask<'_>, topics: &[String]) {
        let run = self.batch.run;
        for complaint in topics.iter().filter_map(|topic| self.handlers.notify(notifier, topic).err()) {
            if matches!(run.library.settings.get("ERROR_ON_MISSING_HANDLER"), Value::Bool(false)) {
                run.warn(&complaint);
            } else {
                self.stop(Stop::Problem(Problem::missing(complaint, Some(&notifier.task.position))));
            }
        }
    }

    /// Notes which hosts the task has lost. `done` has an entry for each host, or for the first alone.
    fn sort_out(&self, first: &HostTask<'_>, keywords: &SharedKeywords, hosts: &[String], done: &[Done]) -> Progress {
        let mut progress = Progress::default();
        for (index, host) in hosts.iter().enumerate() {
            let own = done.get(index);
            let shared = done.first().filter(|_| keywords.run_once);
            if own.is_some_and(Done::is_unreachable) {
                self.batch.hosts.lose_contact(host);
            } else if let Some(failed) = own.or(shared).filter(|done| done.has_failed()) {
                tell_rescue(&HostTask { host, ..*first }, &failed.report);
                self.failures.fail(host, first.frame, &mut progress);
                if runtime::is_stopping() {
                    self.batch.hosts.fail(host);
                }
            } else {
                progress.alive.push(host.clone());
            }
        }
        progress
    }

    fn stop_if_too_many_failed(&self) {
        let hosts = &self.batch.hosts;
        if self.most_failed.is_some_and(|most| hosts.failed_share() > most) {
            self.batch.run.fail_written_off();
            self.stop(Stop::TooManyFailed);
        }
    }
}
