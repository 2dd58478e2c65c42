//! `meta` tasks.

use std::collections::HashSet;

use rackwright_core::event::{Event, Note};
use rackwright_core::value::map;

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::{Frame, Part};
use crate::engine::task::{HostTask, Keywords, ReportExt, connect};
use crate::modules::FREE_FORM;
use crate::playbook::{Meta, Problem, Task};

impl StepRunner<'_> {
    pub(super) fn run_meta(&self, meta: Meta, task: &Task, frame: &Frame, name: &str, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
        let outcome = self
            .take_chosen(meta, task, frame, name, &mut progress)
            .and_then(|chosen| self.carry_out(meta, task, frame, chosen));
        match outcome {
            Ok(of_chosen) => progress.join(of_chosen),
            Err(problem) => self.stop(Stop::Problem(problem)),
        }
        progress
    }

    /// Takes out the hosts for which the task's condition holds.
    fn take_chosen(
        &self,
        meta: Meta,
        task: &Task,
        frame: &Frame,
        name: &str,
        progress: &mut Progress,
    ) -> Result<Vec<String>, Problem> {
        let asked = match meta {
            Meta::Noop | Meta::ResetConnection | Meta::RefreshInventory => {
                if !frame.gathered(|inherited| &inherited.when).is_empty() {
                    self.batch.run.warn_once(&format!("as in Ansible, `meta: {}` ignores `when`", word_of(task)));
                }
                return Ok(std::mem::take(&mut progress.alive));
            }
            Meta::FlushHandlers | Meta::EndHost | Meta::EndRole => &progress.alive[..],
            // These act on the whole batch, and its first host decides.
            Meta::EndPlay | Meta::EndBatch | Meta::ClearFacts | Meta::ClearHostErrors => &progress.alive[..1],
        };
        let mut chosen = HashSet::new();
        for host in asked {
            if holds(&HostTask { batch: self.batch, task, frame, host }, name)? {
                chosen.insert(host.clone());
            }
        }
        Ok(progress.take_alive_if(|host| chosen.contains(host)))
    }

    fn carry_out(&self, meta: Meta, task: &Task, frame: &Frame, chosen: Vec<String>) -> Result<Progress, Problem> {
        let batch = self.batch;
        let run = batch.run;
        let mut progress = Progress::of(chosen);
        match meta {
            _ if progress.alive.is_empty() => {}
            Meta::Noop => {}
            Meta::FlushHandlers if frame.is_in(Part::Handler) => {
                return Err(Problem::missing("flush_handlers cannot be used as a handler", Some(&task.position)));
            }
            Meta::FlushHandlers => return Ok(self.flush_handlers(frame, progress.alive)),
            Meta::EndPlay => {
                run.remark(2, "META: ending play");
                self.stop(Stop::EndPlay);
            }
            Meta::EndBatch => {
                run.remark(2, "META: ending batch");
                self.stop(Stop::EndBatch);
            }
            Meta::EndHost => {
                for host in progress.alive.drain(..) {
                    run.remark(2, &format!("META: ending play for {host}"));
                    batch.hosts.unlist(&host);
                }
            }
            Meta::EndRole => progress.left_role.append(&mut progress.alive),
            Meta::ClearFacts => {
                for host in batch.hosts.of_batch {
                    run.hosts.with(host, |host| host.facts.clear());
                    run.fact_cache.remove(host).map_err(|error| Problem::missing(error, Some(&task.position)))?;
                }
            }
            // A host that has failed for good comes back in the next play, and an unreachable one here.
            Meta::ClearHostErrors => progress.alive.extend(self.failures.forgive_all()),
            Meta::ResetConnection => {
                for host in &progress.alive {
                    reset_connection(&HostTask { batch, task, frame, host });
                }
            }
            Meta::RefreshInventory => {
                run.inventory.refresh(run.library)?;
                let inventory = run.inventory.read();
                for host in progress.take_alive_if(|host| !inventory.has(host)) {
                    batch.hosts.unlist(&host);
                }
            }
        }
        Ok(progress)
    }
}

fn word_of(task: &Task) -> String {
    task.arguments.get(FREE_FORM).map(ToString::to_string).unwrap_or_default()
}

/// Evaluates the condition, and reports the task as skipped unless it holds.
fn holds(host_task: &HostTask<'_>, name: &str) -> Result<bool, Problem> {
    let HostTask { batch, task, host, .. } = *host_task;
    let mut report = host_task.blank_report(name);
    let false_condition = host_task
        .templating(|templar| Keywords::new(host_task, templar).false_condition(&mut report.depends_on))
        .map_err(|gap| Problem::missing(gap, Some(&task.position)))?;
    match (false_condition, report.depends_on.take()) {
        (None, None) => return Ok(true),
        (None, Some(why)) => report.notes.push(Note::Hole(format!("whether it cuts the run short waits on {why}"))),
        (Some(_), _) => {}
    }
    let reason = format!("{} conditional evaluated to False, continuing execution for {host}", word_of(task));
    batch.run.remark(2, &format!("META: {reason}"));
    report.conclude(map! { "skipped" => true, "skip_reason" => reason });
    batch.run.tell(&Event::Finished(&report));
    Ok(false)
}

fn reset_connection(host_task: &HostTask<'_>) {
    host_task.templating(|templar| {
        // A host whose settings are wrong has no connection to reset.
        if let Ok(connection) = connect(host_task, templar, host_task.host) {
            connection.hang_up();
        }
    });
}
