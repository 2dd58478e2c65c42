//! Flags in, exit codes and messages out.

mod ansible;
mod claims;
mod demo;
mod doc;
mod inputs;
mod inventory;
mod job;
mod lab;
mod listing;
mod logging;
mod plan;
mod preflight;
mod run;
mod serve;
mod target;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use rackwright_ansible::playbook::{Problem, ProblemKind};
use rackwright_core::context::RunContext;
use rackwright_core::{Environment, files, runtime};

use crate::report;

/// `ansible-playbook`'s exit codes.
mod exit {
    pub const OK: u8 = 0;
    pub const ERROR: u8 = 1;
    pub const HOST_FAILED: u8 = 2;
    pub const UNREACHABLE: u8 = 4;
    pub const CANNOT_RUN: u8 = 4;
    pub const INTERRUPTED: u8 = 99;
    pub const BUG: u8 = 250;
}

/// Runs OSAC's bare-metal network provisioning, and Ansible playbooks, with no Python.
#[derive(Parser)]
#[command(name = "rackwright", version, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the main job on a simulated site. Needs no file, setting or other program
    Demo(demo::Flags),
    /// Run playbooks, or a built-in role by its short name
    Run(Box<run::Flags>),
    /// Show every change that a run would make, and make none
    Plan(Box<run::Flags>),
    /// List everything in playbooks, roles or whole folders that cannot run here. Contacts nothing
    Preflight(preflight::Flags),
    /// Show an inventory as ansible-inventory does
    Inventory(inventory::Flags),
    /// Answer AAP's job API, so that the OSAC operator can launch jobs
    Serve(serve::Flags),
    /// List the claims on addresses, and free those whose owner is gone
    Claims(claims::Flags),
    #[command(hide = true)]
    Ansible(ansible::Flags),
    /// Serve a simulated site on loopback, and print the environment that points at it
    Lab(lab::Flags),
    /// Describe a module or a built-in role; without a name, list them
    Doc { name: Option<String> },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Why a command could not do its work.
struct Stopped(Vec<Problem>);

type Result<T = u8> = std::result::Result<T, Stopped>;

impl Stopped {
    fn because(message: impl ToString) -> Self {
        Problem::missing(message, None).into()
    }

    fn report(&self) -> u8 {
        report::err(&self.text());
        self.code()
    }

    fn text(&self) -> String {
        self.0
            .iter()
            .map(|problem| report::explain(&problem.message, problem.position.as_slice(), true))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn code(&self) -> u8 {
        if self.0.iter().all(|problem| problem.kind == ProblemKind::Missing) { exit::ERROR } else { exit::CANNOT_RUN }
    }
}

impl From<Problem> for Stopped {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<std::io::Error> for Stopped {
    fn from(error: std::io::Error) -> Self {
        Self::because(error)
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    match words.first().map(|program| files::file_name(program.as_ref())) {
        Some("ansible-playbook") if !words.iter().any(|word| word == "--version") => words.insert(1, "run".into()),
        Some("ansible-inventory") => words.insert(1, "inventory".into()),
        _ => {}
    }
    let command = Cli::parse_from(words).command;
    crate::built_in::install();
    let work = || dispatch(command).unwrap_or_else(|stopped| stopped.report());
    let context = RunContext::new();
    let worker = context.enter(|| runtime::spawn_deep(work));
    worker.ok().and_then(|worker| worker.join().ok()).unwrap_or(exit::BUG).into()
}

fn dispatch(command: Command) -> Result {
    match &command {
        Command::Run(flags) | Command::Plan(flags) => logging::start(flags.verbose, flags.job.json_events),
        Command::Ansible(_) => logging::start(0, true),
        Command::Serve(_) => logging::start(1, true),
        _ => logging::start(0, false),
    }
    let run =
        |flags: &run::Flags| Ok(flags.job.conclude(|summary| run::run(flags, Environment::of_process(), summary)));
    match command {
        Command::Demo(flags) => demo::demo(&flags),
        Command::Run(flags) => run(&flags),
        Command::Plan(flags) => run(&flags.for_planning()),
        Command::Serve(flags) => serve::serve(flags),
        Command::Claims(flags) => claims::claims(&flags),
        Command::Ansible(flags) => Ok(flags.job.conclude(|summary| ansible::ansible(&flags, summary))),
        Command::Preflight(flags) => preflight::preflight(&flags),
        Command::Inventory(flags) => inventory::inventory(&flags),
        Command::Lab(flags) => lab::lab(&flags),
        Command::Doc { name } => doc::doc(name.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rackwright", &mut script);
            report::data(&String::from_utf8_lossy(&script));
            Ok(exit::OK)
        }
    }
}
