//! Blocks, with `rescue` and `always`. A role is a block too.

use std::mem;
use std::sync::Arc;

use super::StepRunner;
use super::progress::Progress;
use crate::engine::frame::{Frame, Part};
use crate::engine::task::HostTask;
use crate::playbook::{Block, Step};

impl StepRunner<'_> {
    pub(super) fn run_block(&self, block: &Block, outer: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let frame = outer.of_block(block);
        let mut progress = self.run_parts(block, &frame, hosts);
        if let Some(role) = &block.role {
            progress.alive.append(&mut progress.left_role);
            if self.does_tag_always_run(&frame) {
                for host in &progress.alive {
                    self.role_runs.note_end(role, host);
                }
            }
        }
        progress
    }

    fn run_parts(&self, block: &Block, frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        // A `rescue` that the tags leave out rescues nothing.
        let has_rescue = self.is_any_selected(&block.rescue, frame, &hosts);
        let has_always = self.is_any_selected(&block.always, frame, &hosts);
        let unrescued = if has_always { frame.of_part(Part::BeforeAlways) } else { frame.clone() };
        let of_body = if has_rescue { frame.of_part(Part::Rescuable) } else { unrescued.clone() };

        let mut progress = self.run_steps(&block.body, &of_body, hosts);
        if has_rescue {
            let failed = self.batch.hosts.in_order(mem::take(&mut progress.failed));
            self.failures.spare(&failed);
            progress.join(self.run_steps(&block.rescue, &unrescued, failed));
            self.failures.catch_up(&mut progress, &unrescued);
        }
        if !has_always {
            return progress;
        }
        self.run_despite_failure(progress, |hosts| self.run_steps(&block.always, &frame.of_part(Part::Always), hosts))
    }

    fn is_any_selected(&self, steps: &[Step], frame: &Arc<Frame>, hosts: &[String]) -> bool {
        let Some(host) = hosts.first() else { return false };
        steps.iter().any(|step| match step {
            Step::Task(task) => {
                HostTask { batch: self.batch, task, frame: &frame.with(&task.inherited), host }.is_selected()
            }
            Step::Block(block) => {
                block.parts().iter().any(|part| self.is_any_selected(part, &frame.of_block(block), hosts))
            }
        })
    }
}
