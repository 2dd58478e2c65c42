//! `--list-hosts`, `--list-tasks` and `--list-tags`.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::Args;
use rackwright_ansible::engine::Frame;
use rackwright_ansible::playbook::Step;
use rackwright_core::value::Value;

use super::run::Job;
use super::{Result, exit};
use crate::report::out;

#[derive(Args, Clone, Default)]
#[group(id = "listings")]
pub struct Flags {
    /// Only list each play's hosts
    #[arg(long)]
    list_hosts: bool,
    /// Only list the tasks
    #[arg(long)]
    list_tasks: bool,
    /// Only list the tags
    #[arg(long)]
    list_tags: bool,
}

impl Flags {
    pub fn any(&self) -> bool {
        self.list_hosts || self.list_tasks || self.list_tags
    }
}

pub fn list(flags: &Flags, targets: &[String], job: &Job) -> Result {
    let joined =
        |tags: &[String], by| tags.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(by);
    out(&format!("\nplaybook: {}", targets.join(" ")));
    for (index, play) in job.plays.iter().enumerate() {
        let (name, hosts) = job.engine(&|_| {}).name_and_hosts(play)?;
        let (frame, pattern) = (Frame::of_play(&play.inherited), play.hosts.listed());
        let written = pattern.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        out(&format!(
            "\n  play #{} ({written}): {name}\tTAGS: [{}]",
            index + 1,
            joined(&frame.tags(Value::clone), ",")
        ));
        if flags.list_hosts {
            out(&format!("    pattern: {}\n    hosts ({}):", Value::from(pattern), hosts.len()));
            hosts.iter().for_each(|host| out(&format!("      {host}")));
        }
        let mut tasks: Vec<_> = play.sections.iter().flat_map(|steps| tasks_in(steps, &frame)).collect();
        tasks.retain(|(_, tags)| job.options.tags.admits(tags));
        if flags.list_tasks {
            out("    tasks:");
            tasks.iter().for_each(|(name, tags)| out(&format!("      {name}\tTAGS: [{}]", joined(tags, ", "))));
        }
        if flags.list_tags {
            out(&format!(
                "      TASK TAGS: [{}]",
                joined(&tasks.into_iter().flat_map(|(_, tags)| tags).collect::<Vec<_>>(), ", ")
            ));
        }
    }
    Ok(exit::OK)
}

/// Each task's name and tags. As in Ansible, `rescue` and `always` are left out.
fn tasks_in(steps: &[Step], frame: &Arc<Frame>) -> Vec<(String, Vec<String>)> {
    let of_step = |step: &Step| match step {
        Step::Block(block) => tasks_in(&block.body, &frame.of_block(block)),
        Step::Task(task) => {
            let role = frame.roles().next().map(|role| format!("{} : ", role.name)).unwrap_or_default();
            vec![(
                task.name.as_ref().map_or(task.action_name.clone(), |name| format!("{role}{name}")),
                frame.with(&task.inherited).tags(Value::clone),
            )]
        }
    };
    steps.iter().flat_map(of_step).collect()
}
