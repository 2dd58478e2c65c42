//! `meta` tasks.

use rackwright_core::event::{Event, Note};
use rackwright_core::value::map;

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::Frame;
use crate::engine::task::{HostTask, Keywords, ReportExt, connect};
use crate::playbook::{Meta, Task};

/// What a `meta` task's condition says for one host.
enum Choice {
    Chosen,
    Skipped,
    Failed,
}

impl StepRunner<'_> {
    pub(super) fn run_meta(&self, meta: Meta, task: &Task, frame: &Frame, name: &str, hosts: Vec<String>) -> Progress {
        let batch = self.batch;
        let mut progress = Progress::default();
        let mut chosen = Vec::new();
        for host in hosts {
            match choose(&HostTask { batch, task, frame, host: &host }, name) {
                Choice::Chosen => chosen.push(host),
                Choice::Skipped => progress.alive.push(host),
                Choice::Failed => progress.failed.push(host),
            }
        }
        // The hosts that this leaves in `chosen` go on.
        match meta {
            _ if chosen.is_empty() => {}
            Meta::Noop => {}
            Meta::FlushHandlers => progress.join(self.flush_handlers(frame, std::mem::take(&mut chosen))),
            Meta::EndPlay => self.stop(Stop::EndPlay),
            Meta::EndBatch => self.stop(Stop::EndBatch),
            Meta::EndHost => batch.hosts.end(chosen.drain(..)),
            Meta::EndRole => progress.left_role.append(&mut chosen),
            Meta::ClearFacts => {
                for host in &chosen {
                    batch.run.hosts.with(host, |host| host.facts.clear());
                    batch.run.hosts.with(host, |host| host.plain_facts.clear());
                }
            }
            Meta::ClearHostErrors => batch.hosts.clear_errors(),
            Meta::ResetConnection => {
                for host in &chosen {
                    reset_connection(&HostTask { batch, task, frame, host });
                }
            }
        }
        progress.alive.extend(chosen);
        progress.alive = batch.hosts.in_order(progress.alive);
        progress
    }
}

/// Evaluates the condition, and reports the task unless the host is chosen.
fn choose(host_task: &HostTask<'_>, name: &str) -> Choice {
    let run = host_task.batch.run;
    let mut report = host_task.blank_report(name);
    let false_condition =
        host_task.templating(|templar| Keywords::new(host_task, templar).false_condition(&mut report.depends_on));
    match false_condition {
        Ok(None) if report.depends_on.is_none() => Choice::Chosen,
        Ok(false_condition) => {
            let waits_on = report.depends_on.take();
            if let Some(why) = waits_on
                && false_condition.is_none()
            {
                report.notes.push(Note::Hole(format!("whether it cuts the run short waits on {why}")));
            }
            report.conclude(map! { "skipped" => true });
            run.tell(&Event::Finished(&report));
            Choice::Skipped
        }
        Err(gap) => {
            report.fail(gap.into());
            run.publish(&report);
            host_task.fail_host(report.result);
            Choice::Failed
        }
    }
}

fn reset_connection(host_task: &HostTask<'_>) {
    host_task.templating(|templar| {
        // A host whose settings are wrong has no connection to reset.
        if let Ok(connection) = connect(host_task, templar, host_task.host) {
            connection.hang_up();
        }
    });
}
