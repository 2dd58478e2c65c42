//! Running a module as a job, and waiting for it unless `poll` is 0.

use std::time::Duration;

use rackwright_core::runtime;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::background::{Background, has_timed_out, result_within};
use super::detached;
use super::record::{self, Record, TIMED_OUT};
use crate::modules::host::{Launcher, command_through, shell_through};
use crate::modules::{Failure, FailureKind, Mode, Module, ModuleCall, Result, control};

/// In Ansible these act on the controller, as do all the control modules.
const NEVER_A_JOB: [&str; 12] = [
    "async_status",
    "copy",
    "fetch",
    "raw",
    "reboot",
    "script",
    "template",
    "unarchive",
    "wait_for_connection",
    "ansible.windows.win_copy",
    "ansible.windows.win_reboot",
    "ansible.windows.win_template",
];

/// How long after its time limit a job's record may still come.
const GRACE_SECONDS: u64 = 2;

/// What a task's `async` and `poll` ask for.
pub struct Job<'a> {
    pub seconds: u64,
    /// Seconds between looks. With 0, nobody looks.
    pub poll: u64,
    /// A plan leaves no record on the host, not even for a task with `check_mode: true`.
    pub is_planned: bool,
    pub background: &'a Background,
}

impl Job<'_> {
    pub fn run(&self, call: &ModuleCall<'_>, module: &Module) -> Result<Map> {
        let is_control = control::MODULES.iter().any(|control| control.name() == module.name());
        if is_control || NEVER_A_JOB.contains(&module.name()) {
            let failure = Failure::from(format!("This action ({}) does not support async.", module.name()));
            return Err(Failure { kind: FailureKind::Aborted, ..failure });
        }
        if self.is_planned || call.mode == Mode::Plan {
            return self.foreseen(call, module);
        }
        match module.name() {
            "command" if call.mode == Mode::Apply => self.detach(call, command_through),
            "shell" if call.mode == Mode::Apply => self.detach(call, shell_through),
            _ if self.poll > 0 => self.run_here(call, module),
            _ => self.start_here(call, module),
        }
    }

    fn limit(&self) -> Duration {
        runtime::seconds(self.seconds as f64)
    }

    fn foreseen(&self, call: &ModuleCall<'_>, module: &Module) -> Result<Map> {
        let mut result = (module.run)(call)?;
        if self.poll == 0 {
            result = map! { "changed" => true };
        }
        let later = Value::unknown(format!("the job that runs `{}`", module.name()));
        result.extend(map! {
            "started" => true,
            "finished" => self.poll > 0,
            "ansible_job_id" => &later,
            "results_file" => &later,
        });
        Ok(result)
    }

    /// `module` gives the launcher its command, unless `creates` or `removes` leaves nothing to run.
    fn detach(&self, call: &ModuleCall<'_>, module: fn(&ModuleCall<'_>, Launcher<'_>) -> Result<Map>) -> Result<Map> {
        let record = Record::of(call, &record::new_id())?;
        let result = module(call, &|launch| {
            detached::start(&call.host, &record, self.seconds, launch)?;
            Ok(record.started())
        })?;
        if !result.contains_key("started") {
            record.write(&call.host, result)?;
        }
        if self.poll == 0 { Ok(record.started()) } else { self.await_end(call, &record) }
    }

    fn await_end(&self, call: &ModuleCall<'_>, record: &Record) -> Result<Map> {
        let mut lost_connection = None;
        let patience = self.seconds.saturating_add(GRACE_SECONDS);
        let outcome = call.waiter().poll(patience as f64, self.poll as f64, || {
            lost_connection = None;
            match record.read(&call.host) {
                Ok(Some(status)) if status.get("finished").is_some_and(Value::truthy) => Ok(Ok(status)),
                Ok(Some(_)) => Ok(Err(format!("the job {} is running", record.id))),
                Ok(None) => Err("could not find job".into()),
                // The job may be what restarts the host's network.
                Err(failure) if failure.kind == FailureKind::Unreachable => {
                    Ok(Err(lost_connection.insert(failure).message.clone()))
                }
                Err(failure) => Err(failure),
            }
        })?;
        let Ok(status) = outcome else { return Err(lost_connection.unwrap_or_else(|| self.too_late(record))) };
        record.erase(&call.host)?;
        if status.get("msg") == Some(&TIMED_OUT.into()) {
            return Err(self.too_late(record));
        }
        Ok(status)
    }

    /// The task waits anyway, so the job needs no record.
    fn run_here(&self, call: &ModuleCall<'_>, module: &Module) -> Result<Map> {
        let id = record::new_id();
        let record = Record { path: format!("{}/{id}", record::folder(call)?), id };
        let outcome = runtime::with_time_limit(Some(self.limit()), || (module.run)(call));
        let ended = |mut result: Map| {
            result.entry("changed".into()).or_insert((call.journal.change_count() > 0).into());
            let mut status = record.status_from(result);
            status.set("finished", true);
            status
        };
        match outcome {
            Ok(result) => Ok(ended(result)),
            Err(failure) if has_timed_out(&failure, self.limit()) => Err(self.too_late(&record)),
            Err(failure) => Err(Failure { result: Box::new(ended(*failure.result)), ..failure }),
        }
    }

    fn start_here(&self, call: &ModuleCall<'_>, module: &Module) -> Result<Map> {
        let record = Record::of(call, &record::new_id())?;
        // A reviewed plan approves each change in its task's turn.
        if call.mode == Mode::Check || call.journal.is_reviewed {
            record.write(&call.host, result_within(self.limit(), call, module.run))?;
        } else {
            self.background.start(call, module, record.clone(), self.limit())?;
        }
        Ok(record.started())
    }

    fn too_late(&self, record: &Record) -> Failure {
        let running = record.status_from(map! { "started" => true });
        let message = format!("async task did not complete within the requested time - {}s", self.seconds);
        Failure::with(message, map! { "changed" => false, "async_result" => running })
    }
}
