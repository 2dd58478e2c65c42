//! What one batch goes through: gathering facts, then each section of the play with its handlers.

use std::slice;

use rackwright_core::runtime;

use super::keywords::option;
use super::vars_files::{Strictness, load_vars_files};
use crate::engine::batch::{Batch, NO_HOST};
use crate::engine::steps::{StepRunner, Stop};
use crate::modules::short_name;
use crate::playbook::Problem;

pub fn run(runner: &StepRunner<'_>) -> Result<(), Problem> {
    let batch = runner.batch;
    let hosts = &batch.hosts.of_batch;
    runner.handlers.add(&batch.play.handlers, &batch.frame);
    load_vars_files(batch, NO_HOST, Strictness::Lenient)?;
    for host in hosts {
        load_vars_files(batch, host, Strictness::Lenient)?;
    }
    let sections = Sections {
        runner,
        gathering: Gathering::of(batch)?,
        force_handlers: option(batch, "force_handlers")?.to_bool().unwrap_or(batch.run.options.force_handlers),
    };
    match short_name(&strategy(batch)?) {
        "linear" => sections.run_in_lockstep(hosts),
        "free" | "host_pinned" => {
            let forks = batch.run.options.forks;
            runtime::in_parallel(hosts, forks, |host| sections.run_in_lockstep(slice::from_ref(host)));
        }
        other => {
            let message = format!("the strategy `{other}` is not supported");
            return Err(Problem::unsupported("keyword", other, message, Some(&batch.play.position)));
        }
    }
    Ok(())
}

fn strategy(batch: &Batch<'_>) -> Result<String, Problem> {
    let own = option(batch, "strategy")?;
    let strategy = if own.truthy() { &own } else { batch.run.library.settings.get("DEFAULT_STRATEGY") };
    Ok(strategy.to_string())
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
        let gathers = option(batch, "gather_facts")?.to_bool().unwrap_or(policy != Some("explicit"));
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
    fn run_in_lockstep(&self, hosts: &[String]) {
        let runner = self.runner;
        let batch = runner.batch;
        let ungathered = hosts.iter().filter(|host| self.needs_facts(host)).cloned().collect();
        runner.run_steps(slice::from_ref(&batch.play.gather_facts), &batch.frame, ungathered);

        let loaded =
            batch.hosts.alive_among(hosts).try_for_each(|host| load_vars_files(batch, host, Strictness::Strict));
        if let Err(problem) = loaded {
            runner.stop(Stop::Problem(problem));
        }
        for section in &batch.play.sections {
            let alive = batch.hosts.alive_among(hosts).cloned().collect();
            let progress = runner.run_steps(section, &batch.frame, alive);
            let mut handled = progress.alive;
            if self.force_handlers {
                handled.extend(progress.failed);
            }
            runner.flush_handlers(&batch.frame, handled);
        }
    }

    fn needs_facts(&self, host: &str) -> bool {
        match self.gathering {
            Gathering::Nobody => false,
            Gathering::HostsWithoutFacts => self.runner.batch.run.hosts.with(host, |host| host.facts.is_empty()),
            Gathering::Everybody => true,
        }
    }
}
