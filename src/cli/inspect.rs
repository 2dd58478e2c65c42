//! `--syntax-check`, `--list-hosts`, `--list-tasks` and `--list-tags`: the plays are read, and nothing runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use rackwright_ansible::engine::Frame;
use rackwright_ansible::playbook::{Action, Play, Step};
use rackwright_core::Environment;
use rackwright_core::value::Value;

use super::execution::Execution;
use super::exit;
use super::run_flags::{Flags, ListingFlags};
use super::stopped::Result;
use crate::report::out;

struct ListedTask {
    name: String,
    tags: Vec<String>,
}

pub fn inspect(flags: &Flags, environment: Environment) -> Result {
    let execution = Execution::read(flags, environment, flags.mode())?;
    if flags.listings.any() {
        out(&format!("\nplaybook: {}", flags.targets.join(" ")));
        for (index, play) in execution.plays.iter().enumerate() {
            list_play(play, index + 1, &flags.listings, &execution)?;
        }
    } else {
        execution.pass_preflight()?;
        for target in &flags.targets {
            out(&format!("\nplaybook: {target}"));
        }
    }
    Ok(exit::OK)
}

fn list_play(play: &Play, number: usize, flags: &ListingFlags, execution: &Execution) -> Result<()> {
    let (name, hosts) = execution.silent_engine().name_and_hosts(play)?;
    let frame = Frame::of_play(&play.inherited);
    let pattern = play.hosts.listed();
    let written = pattern.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
    let play_tags = sorted_once(&frame.tags(Value::clone)).join(",");
    out(&format!("\n  play #{number} ({written}): {name}\tTAGS: [{play_tags}]"));
    if flags.list_hosts {
        out(&format!("    pattern: {}\n    hosts ({}):", Value::from(pattern), hosts.len()));
        for host in &hosts {
            out(&format!("      {host}"));
        }
    }
    let mut tasks: Vec<_> = play.sections.iter().flat_map(|steps| tasks_in(steps, &frame)).collect();
    let mut filter = execution.options.tags.clone();
    // Unless some are asked for, the list of tags has those that never run by themselves too.
    if flags.list_tags && filter.only.is_empty() {
        filter.only = vec!["all".into(), "never".into()];
    }
    tasks.retain(|task| filter.admits(&task.tags));
    if flags.list_tasks {
        out("    tasks:");
        for task in &tasks {
            out(&format!("      {}\tTAGS: [{}]", task.name, sorted_once(&task.tags).join(", ")));
        }
    }
    if flags.list_tags {
        let tags: Vec<_> = tasks.into_iter().flat_map(|task| task.tags).collect();
        out(&format!("      TASK TAGS: [{}]", sorted_once(&tags).join(", ")));
    }
    Ok(())
}

fn sorted_once(tags: &[String]) -> Vec<String> {
    let distinct: BTreeSet<_> = tags.iter().cloned().collect();
    distinct.into_iter().collect()
}

/// As in Ansible, `rescue` and `always` are left out.
fn tasks_in(steps: &[Step], frame: &Arc<Frame>) -> Vec<ListedTask> {
    let mut tasks = Vec::new();
    for step in steps {
        match step {
            Step::Block(block) => tasks.extend(tasks_in(&block.body, &frame.of_block(block))),
            Step::Task(task) => {
                let role = frame.roles().next().filter(|_| !matches!(task.action, Action::IncludeRole(_)));
                let role = role.map(|role| format!("{} : ", role.name)).unwrap_or_default();
                let name = match &task.name {
                    Some(name) => format!("{role}{name}"),
                    None => task.action_name.to_string(),
                };
                tasks.push(ListedTask { name, tags: frame.with(&task.inherited).tags(Value::clone) });
            }
        }
    }
    tasks
}
