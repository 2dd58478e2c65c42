//! What one batch goes through: gathering facts, then each section of the play with its handlers.

use std::slice;
use std::sync::Arc;

use rackwright_core::runtime;

use super::keywords::flag;
use crate::engine::batch::{Batch, NO_HOST, Strategy};
use crate::engine::frame::Frame;
use crate::engine::steps::{StepRunner, Stop};
use crate::engine::task::HostTask;
use crate::engine::vars_files::{Strictness, load_vars_files};
use crate::playbook::{Problem, Step};

pub fn run(runner: &StepRunner<'_>) -> Result<(), Problem> {
    let batch = runner.batch;
    let hosts = batch.hosts.starting();
    let names =
        || batch.play.sections.iter().flat_map(|steps| task_names(batch, steps, &batch.frame, &hosts)).collect();
    // Such a play gathers no facts either.
    if batch.run.start_at.is_beyond(names) {
        return Ok(());
    }
    load_vars_files(batch, NO_HOST, Strictness::Lenient)?;
    for host in &hosts {
        load_vars_files(batch, host, Strictness::Lenient)?;
    }
    let sections = Sections {
        runner,
        gathering: Gathering::of(batch)?,
        force_handlers: flag(batch, "force_handlers")?.unwrap_or(batch.run.options.force_handlers),
    };
    let run_alone = |host: &String| sections.run_in_lockstep(vec![host.clone()]);
    match batch.strategy {
        Strategy::Linear => sections.run_in_lockstep(hosts),
        Strategy::Free => drop(runtime::in_parallel(&hosts, hosts.len(), run_alone)),
        Strategy::HostPinned => drop(runtime::in_parallel(&hosts, batch.run.options.forks, run_alone)),
    }
    Ok(())
}

fn task_names(batch: &Batch<'_>, steps: &[Step], frame: &Arc<Frame>, hosts: &[String]) -> Vec<String> {
    let Some(host) = hosts.first() else { return Vec::new() };
    let mut names = Vec::new();
    for step in steps {
        match step {
            Step::Task(task) => names.push(HostTask { batch, task, frame: &frame.with_task(task), host }.name()),
            Step::Block(block) => {
                let frame = frame.of_block(block);
                names.extend(block.parts().into_iter().flat_map(|part| task_names(batch, part, &frame, hosts)));
            }
        }
    }
    names
}

/// Whose facts are gathered.
enum Gathering {
    Nobody,
    HostsWithoutFacts,
    Everybody,
}

impl Gathering {
    fn of(batch: &Batch<'_>) -> Result<Self, Problem> {
        let policy = batch.run.library.settings.get("DEFAULT_GATHERING").as_str();
        let gathers = flag(batch, "gather_facts")?.unwrap_or(policy != Some("explicit"));
        Ok(if !gathers {
            Self::Nobody
        } else if policy == Some("smart") {
            Self::HostsWithoutFacts
        } else {
            Self::Everybody
        })
    }
}

struct Sections<'a> {
    runner: &'a StepRunner<'a>,
    gathering: Gathering,
    force_handlers: bool,
}

impl Sections<'_> {
    fn run_in_lockstep(&self, hosts: Vec<String>) {
        let runner = self.runner;
        let batch = runner.batch;
        let (ungathered, mut alive): (Vec<_>, Vec<_>) = hosts.into_iter().partition(|host| self.needs_facts(host));
        alive.extend(runner.run_steps(slice::from_ref(&batch.play.gather_facts), &batch.frame, ungathered).alive);
        alive = batch.hosts.in_order(alive);

        if let Err(problem) = alive.iter().try_for_each(|host| load_vars_files(batch, host, Strictness::Strict)) {
            runner.stop(Stop::Problem(problem));
        }
        for section in &batch.play.sections {
            alive = runner.run_section(section, alive, self.force_handlers);
        }
    }

    fn needs_facts(&self, host: &str) -> bool {
        match self.gathering {
            Gathering::Nobody => false,
            Gathering::HostsWithoutFacts => self.runner.batch.run.hosts.with(host, |host| !host.has_gathered_facts()),
            Gathering::Everybody => true,
        }
    }
}
