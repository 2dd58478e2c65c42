//! `meta` tasks.

use std::sync::Arc;

use rackwright_core::value::map;

use super::frame::Part;
use super::play::Running;
use super::state::Stop;
use super::steps::Progress;
use super::task::{Occasion, Outcome};
use super::{Event, Frame, Note};
use crate::playbook::{Meta, Task};

impl Running<'_> {
    pub fn run_meta(&self, meta: Meta, task: &Task, frame: &Arc<Frame>, name: &str, hosts: Vec<String>) -> Progress {
        let (mut progress, mut chosen) = (Progress::default(), Vec::new());
        for host in hosts {
            let mut report = self.blank_report(task, frame, name, &host);
            let occasion = Occasion { running: self, task, frame, host: &host, sharing: &[] };
            match self.templating(&host, frame, &task.position, |templar| {
                occasion.false_condition(templar, &mut report.depends_on)
            }) {
                Ok(None) if report.depends_on.is_none() => chosen.push(host),
                Ok(condition) => {
                    let unknown = report.depends_on.take().filter(|_| condition.is_none());
                    report
                        .notes
                        .extend(unknown.map(|why| Note::Hole(format!("whether it cuts the run short waits on {why}"))));
                    report.conclude(map! { "skipped" => true });
                    (self.engine.listener)(&Event::Finished(&report));
                    progress.alive.push(host);
                }
                Err(gap) => {
                    report.fail(gap.into());
                    self.publish(&report);
                    self.fail_host(&host, frame, task, report.result.into());
                    progress.failed.push(host);
                }
            }
        }
        match meta {
            _ if chosen.is_empty() => {}
            Meta::Noop => {}
            Meta::FlushHandlers => {
                progress.join(self.flush_handlers(frame.is_in(Part::Rescuable), std::mem::take(&mut chosen)))
            }
            Meta::EndPlay => self.stop(Stop::EndPlay),
            Meta::EndBatch => self.stop(Stop::EndBatch),
            Meta::EndHost => self.batch.lock().ended_hosts.extend(chosen.drain(..)),
            Meta::EndRole => progress.left_role.append(&mut chosen),
            Meta::ClearFacts => chosen.iter().for_each(|host| self.engine.with_host(host, |host| host.facts.clear())),
            Meta::ClearHostErrors => self.all_hosts.iter().for_each(|name| {
                // They come back for the next play, not for the rest of this one.
                if !self.is_alive(name) {
                    self.batch.lock().ended_hosts.insert(name.clone());
                }
                self.engine.with_host(name, |host| (host.has_failed, host.is_unreachable) = (false, false));
            }),
            Meta::ResetConnection => {
                for host in &chosen {
                    let occasion = Occasion { running: self, task, frame, host, sharing: &[] };
                    // A host whose settings are wrong has no connection to reset.
                    self.templating(host, frame, &task.position, |templar| {
                        occasion.connect(templar, host).map(|connection| connection.hang_up()).ok()
                    });
                }
            }
        }
        progress.alive = self.in_order([progress.alive, chosen].concat());
        progress
    }
}
