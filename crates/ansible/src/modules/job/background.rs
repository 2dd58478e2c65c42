//! Native modules that run beside the play, and leave their result in the job's record.

use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::{Map, MapExt, map};

use super::record::{Record, TIMED_OUT};
use crate::modules::{Failure, Journal, Mode, Module, ModuleCall, Result, TargetHost};
use crate::template::Templar;

pub type Run = fn(&ModuleCall<'_>) -> Result<Map>;

/// A run's jobs that need this process.
#[derive(Default)]
pub struct Background {
    threads: Mutex<Vec<JoinHandle<Result<()>>>>,
}

impl Background {
    pub(super) fn start(&self, call: &ModuleCall<'_>, module: &Module, record: Record, limit: Duration) -> Result<()> {
        let run = module.run;
        let connection = (call.host.connect)()?;
        let name = call.host.name.to_owned();
        let environment = call.host.environment.clone();
        let arguments = call.arguments.clone();
        let defaults_of_choices = call.defaults_of_choices.clone();
        let search_path = call.templar.search_path.to_vec();
        let verbosity = call.verbosity;
        let mut surroundings = call.templar.surroundings.offline();
        surroundings.gate = call.gate.clone();
        record.write_running(&call.host)?;
        let thread = runtime::spawn_deep(move || {
            let no_variables = Map::new();
            let call = ModuleCall {
                wants_diff: false,
                arguments: arguments.clone(),
                written: &arguments,
                defaults_of_choices: &defaults_of_choices,
                templar: &Templar::new(&no_variables, &surroundings, &search_path),
                mode: Mode::Apply,
                verbosity,
                host: TargetHost { name: &name, environment, connect: &|| Ok(connection.clone()), rehearsal: None },
                gate: surroundings.gate.clone(),
                rehearsal: None,
                journal: &Journal { review: &|_| Ok(()), is_reviewed: false, effects: Default::default() },
            };
            let result = result_within(limit, &call, run);
            runtime::despite_stop(|| record.write(&call.host, result)).map_err(|failure| {
                format!("the job {} on {name} left no result: {}", record.id, failure.message).into()
            })
        })?;
        self.threads.lock().push(thread);
        Ok(())
    }

    /// Waits for all, each of which has a time limit. Gives the reasons why some could not leave their result.
    pub fn finish(&self) -> Vec<String> {
        let threads = std::mem::take(&mut *self.threads.lock());
        if threads.iter().any(|thread| !thread.is_finished()) {
            tracing::info!(target: "progress", "waiting for the jobs that `poll: 0` has started");
        }
        let outcomes = threads.into_iter().filter_map(|thread| thread.join().ok());
        outcomes.filter_map(|outcome| outcome.err()).map(|failure| failure.message).collect()
    }
}

/// What the module's run leaves in a job's record, whether it failed or not.
pub(super) fn result_within(limit: Duration, call: &ModuleCall<'_>, run: Run) -> Map {
    let mut result = match runtime::with_time_limit(Some(limit), || run(call)) {
        Ok(result) => result,
        Err(failure) if has_timed_out(&failure, limit) => map! { "failed" => true, "msg" => TIMED_OUT },
        Err(Failure { message, mut result, .. }) => {
            result.entry("msg".into()).or_insert(message.into());
            result.set("failed", true);
            *result
        }
    };
    let has_changed = call.journal.change_count() > 0;
    result.entry("changed".into()).or_insert(has_changed.into());
    result
}

/// Tells the job's own limit from the task's `timeout`. A client reports either only in its message.
pub(super) fn has_timed_out(failure: &Failure, limit: Duration) -> bool {
    failure.message.contains(&runtime::Interrupted::TimedOut(limit).to_string())
}
