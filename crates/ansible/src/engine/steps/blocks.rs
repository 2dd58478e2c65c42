//! Blocks, with `rescue` and `always`. A role is a block too.

use std::mem;
use std::sync::Arc;

use super::StepRunner;
use super::progress::Progress;
use crate::engine::frame::{Frame, Part};
use crate::playbook::Block;

impl StepRunner<'_> {
    pub(super) fn run_block(&self, block: &Block, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.of_block(block);
        let mut progress = match block.role.as_ref().and_then(|role| role.identity.as_ref()) {
            Some(identity) => self.run_role_once(identity, block, &frame, hosts),
            None => self.run_parts(block, &frame, hosts),
        };
        progress.alive = self.batch.hosts.in_order(progress.alive);
        progress
    }

    /// Passes over the hosts on which a role of this identity has run already.
    fn run_role_once(&self, identity: &str, block: &Block, frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let has_run = |host: &String| self.completed_roles.lock().contains(&(host.clone(), identity.to_owned()));
        let (done_before, starting): (Vec<_>, Vec<_>) = hosts.into_iter().partition(has_run);
        let tasks_run = |host: &str| self.batch.run.hosts.with(host, |host| host.tally.ok);
        let counts_before: Vec<_> = starting.iter().map(|host| (host.clone(), tasks_run(host))).collect();

        let mut progress = self.run_parts(block, frame, starting);
        for (host, count_before) in counts_before {
            // A role whose every task was skipped has not run.
            if tasks_run(&host) > count_before {
                self.completed_roles.lock().insert((host, identity.to_owned()));
            }
        }
        progress.alive.extend(done_before);
        progress
    }

    fn run_parts(&self, block: &Block, frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let in_order = |hosts| self.batch.hosts.in_order(hosts);
        let has_rescue = !block.rescue.is_empty();
        let body_frame = if has_rescue { frame.of_part(Part::Rescuable) } else { frame.clone() };
        let mut progress = self.run_steps(&block.body, &body_frame, hosts);
        if has_rescue {
            let failed = mem::take(&mut progress.failed);
            progress.join(self.run_steps(&block.rescue, frame, in_order(failed)));
        }
        if !block.always.is_empty() {
            let failed = mem::take(&mut progress.failed);
            let mut entering = mem::take(&mut progress.alive);
            entering.extend(failed.iter().cloned());
            progress.join(self.run_steps(&block.always, &frame.of_part(Part::Always), in_order(entering)));
            // Getting through `always` does not make up for the failure.
            progress.alive.retain(|host| !failed.contains(host));
            progress.failed.extend(failed);
            progress.failed = in_order(progress.failed);
        }
        if block.role.is_some() {
            progress.alive.append(&mut progress.left_role);
        }
        progress
    }
}
