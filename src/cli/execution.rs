//! Executing targets: flags in, a stream of events out. `run` and `plan` differ in how they consume that stream.

use std::path::Path;

use parking_lot::Mutex;
use rackwright_ansible::engine::preflight::Findings;
use rackwright_ansible::engine::{Approval, Engine, Options, Outcome};
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::modules::Mode;
use rackwright_ansible::playbook::{Library, Play};
use rackwright_clients::Gate;
use rackwright_core::event::Event;
use rackwright_core::plan::Plan;
use rackwright_core::{Environment, runtime};
use rackwright_osac::contract;

use super::run_flags::{Flags, Format};
use super::stopped::{Result, Stopped};
use super::{exit, resource, target};
use crate::report::{self, Progress, Summary, Terminal};

type Listener<'a> = &'a (dyn Fn(&Event<'_>) + Sync);

/// Everything that one pass through the plays needs.
pub struct Execution {
    pub library: Library,
    pub inventory: Inventory,
    pub options: Options,
    pub plays: Vec<Play>,
}

impl Execution {
    pub fn read(flags: &Flags, environment: Environment, mode: Mode) -> Result<Self> {
        let of_job = flags.job.variables()?;
        contract::note_launch(&of_job);
        let folder = flags.settings_folder.as_deref().unwrap_or(Path::new("."));
        let mut library = flags.inputs.library(environment, folder, Gate::new(mode == Mode::Plan))?;
        for (name, value) in of_job {
            library.extra_vars.entry(name).or_insert(value);
        }
        // A task may come as --extra-vars too.
        contract::note_launch(&library.extra_vars);
        if let Some(given) = &flags.resource {
            let role = flags.targets.first().map_or("", |first| target::short_name(first));
            resource::add(&mut library, given, flags.namespace.as_deref(), role)?;
        }
        resource::reread_if_asked(&mut library)?;
        let has_inventory = !flags.inputs.inventory.is_empty();
        let (plays, problems) = match &flags.given_play {
            Some(given) => given.load(&mut library),
            None => target::load(&flags.targets, &mut library, has_inventory),
        };
        if !problems.is_empty() {
            return Err(Stopped(problems));
        }
        let inventory = flags.inputs.inventory(&library)?;
        let options = flags.options(&library.settings, mode)?;
        if let Some(limit) = &options.limit
            && inventory.select(limit).is_ok_and(|hosts| hosts.is_empty())
        {
            return Err(Stopped::because(format!("--limit {limit} leaves no host to run on")));
        }
        Ok(Self { library, inventory, options, plays })
    }

    /// Runs the plays, unless preflight refuses them, and gives the exit code.
    pub fn stream(&self, listener: Listener<'_>, approval: Option<Approval<'_>>) -> Result {
        self.pass_preflight()?;
        runtime::stop_on_signals()?;
        let progress = Progress::start();
        let tell = |event: &Event<'_>| {
            if let Some(progress) = &progress {
                progress.take_in(event);
            }
            listener(event);
        };
        let engine = self.engine(&tell).with_approval(approval);
        let outcome = engine.run(&self.plays)?;
        Ok(exit_code(&outcome))
    }

    pub fn findings(&self) -> Findings {
        self.silent_engine().preflight(&self.plays)
    }

    /// Warns of what may fail, and stops at what must.
    pub fn pass_preflight(&self) -> Result<()> {
        let mut refusals = Vec::new();
        for problem in self.findings().problems {
            if problem.fails_only_if_reached() {
                let place = problem.position.as_ref().map(ToString::to_string).unwrap_or_default();
                report::warning(&format!("{place}: this will fail if it is reached: {problem}"));
            } else {
                refusals.push(problem);
            }
        }
        if refusals.is_empty() { Ok(()) } else { Err(Stopped(refusals)) }
    }

    /// For questions about the plays.
    pub fn silent_engine(&self) -> Engine<'_> {
        self.engine(&|_| {})
    }

    fn engine<'a>(&'a self, listener: Listener<'a>) -> Engine<'a> {
        Engine::new(&self.library, &self.options, self.inventory.clone(), listener)
    }
}

fn exit_code(outcome: &Outcome) -> u8 {
    if runtime::is_stopping() {
        exit::INTERRUPTED
    } else if outcome.any_unreachable {
        exit::UNREACHABLE
    } else if outcome.any_failed {
        exit::HOST_FAILED
    } else {
        exit::OK
    }
}

/// A pass that changes nothing, with its events gathered.
pub struct PlanningPass {
    pub plan: Plan,
    pub exit_code: u8,
}

impl PlanningPass {
    pub fn make(flags: &Flags, environment: Environment, summary: &Summary) -> Result<Self> {
        let execution = Execution::read(flags, environment, Mode::Plan)?;
        let plan = Mutex::new(Plan::new(&flags.targets));
        let terminal = Terminal::new(flags.verbose, true);
        let prints_text = matches!(flags.planning.format, None | Some(Format::Text)) && !flags.job.json_events;
        let shows_tasks = prints_text && flags.verbose > 0;
        let gather = |event: &Event<'_>| {
            plan.lock().take_in(event);
            summary.take_in(event);
            match event {
                Event::Warning(message) => report::warning(message),
                _ if shows_tasks => terminal.show(event),
                _ => {}
            }
        };
        let code = execution.stream(&gather, None)?;
        let plan = plan.into_inner();
        let exit_code = if code == exit::OK && plan.has_failed() { exit::HOST_FAILED } else { code };
        Ok(Self { plan, exit_code })
    }
}
