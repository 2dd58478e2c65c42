//! Flags in, exit codes and messages out. Each command has a file of its name.
//!
//! [`execution`] turns flags into a stream of events. [`run`] and [`plan`] are the two ways to consume it.

mod adhoc;
mod ansible;
mod audit;
mod claims;
mod connection_flags;
mod demo;
mod doc;
mod execution;
mod exit;
mod extra_vars;
mod inputs;
mod inspect;
mod inspection_job;
mod inventory;
mod job;
mod lab;
mod logging;
mod offer;
mod passwords;
mod plan;
mod preflight;
mod repairs;
mod resource;
mod run;
mod run_flags;
mod serve;
mod stopped;
mod store;
mod target;
mod templates;
mod trace;
mod vault;
mod vault_ids;
mod whole_site;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use rackwright_ansible::modules::Mode;
use rackwright_core::context::RunContext;
use rackwright_core::{Environment, files, runtime};
use stopped::{Result, Stopped};

use crate::report;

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
    Run(Box<run_flags::Flags>),
    /// Show every change that a run would make, and make none
    Plan(Box<run_flags::Flags>),
    /// Compare a whole site with its resources, and find orphans, shared addresses and full pools. Changes nothing
    Audit(audit::Flags),
    /// Follow a name or an address to the hosts behind it, and mark the first broken link
    Trace(trace::Flags),
    /// Run one module on some hosts, as ansible does
    Adhoc(Box<adhoc::Flags>),
    /// Encrypt, decrypt and edit secrets, as ansible-vault does
    Vault(vault::Flags),
    /// List everything in playbooks, roles or whole folders that cannot run here. Contacts nothing
    Preflight(preflight::Flags),
    /// Show an inventory as ansible-inventory does
    Inventory(inventory::Flags),
    /// Answer AAP's job API, so that the OSAC operator can launch jobs
    Serve(serve::Flags),
    /// Say how `serve` runs each template, workflow and schedule, and what it lacks. Contacts nothing
    Templates(templates::Flags),
    /// Back up the server's jobs, or restore them, while it runs
    Store(store::Flags),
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
    /// Write a man page for each command into a folder
    Man { folder: PathBuf },
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let command = Cli::parse_from(command_line()).command;
    crate::built_in::install();
    let work = || dispatch(command).unwrap_or_else(|stopped| stopped.report());
    let context = RunContext::new();
    let Ok(worker) = context.enter(|| runtime::spawn_deep(work)) else { return exit::BUG.into() };
    worker.join().unwrap_or(exit::BUG).into()
}

/// Under the name of one of Ansible's programs, the command is implied.
fn command_line() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let implied = match words.first().map(|program| files::file_name(program.as_ref())) {
        Some("ansible") => "adhoc",
        Some("ansible-inventory") => "inventory",
        Some("ansible-playbook") => "run",
        Some("ansible-vault") => "vault",
        _ => return words,
    };
    if words.iter().any(|word| word == "--version") {
        return vec!["rackwright".into(), "--version".into()];
    }
    words.insert(1, implied.into());
    words
}

fn dispatch(command: Command) -> Result {
    match &command {
        Command::Run(flags) | Command::Plan(flags) => logging::start(flags.verbose, flags.job.json_events),
        Command::Adhoc(flags) => logging::start(flags.verbose, false),
        Command::Audit(audit::Flags { job, .. }) | Command::Trace(trace::Flags { job, .. }) => {
            logging::start(0, job.json_events)
        }
        Command::Ansible(_) => logging::start(0, true),
        Command::Serve(_) => logging::start(1, true),
        _ => logging::start(0, false),
    }
    match command {
        Command::Demo(flags) => demo::demo(&flags),
        Command::Run(flags) => Ok(run_or_plan(&flags)),
        Command::Plan(flags) => Ok(run_or_plan(&flags.for_planning())),
        Command::Adhoc(flags) => adhoc::adhoc(&flags),
        Command::Store(flags) => store::store(&flags),
        Command::Audit(audit::Flags { job, .. }) if job.json_events => {
            Ok(job.conclude(|summary| inspection_job::audit(&job, summary)))
        }
        Command::Trace(trace::Flags { job, .. }) if job.json_events => {
            Ok(job.conclude(|summary| inspection_job::trace(&job, summary)))
        }
        Command::Audit(flags) => audit::audit(&flags, Environment::of_process()),
        Command::Trace(flags) => trace::trace(&flags, &Environment::of_process()),
        Command::Vault(flags) => vault::vault(&flags),
        Command::Serve(flags) => serve::serve(flags),
        Command::Templates(flags) => templates::templates(&flags),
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
        Command::Man { folder } => {
            std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .map_err(|error| Stopped::because(format!("cannot write to {}: {error}", folder.display())))?;
            Ok(exit::OK)
        }
    }
}

/// The flags decide, since `run --dry-run` is `plan`.
fn run_or_plan(flags: &run_flags::Flags) -> u8 {
    flags.job.conclude(|summary| {
        flags.check_combination()?;
        let environment = Environment::of_process();
        match flags.mode() {
            _ if repairs::are_meant_by(flags) => repairs::apply(flags, environment, summary),
            _ if flags.only_inspects() => inspect::inspect(flags, environment),
            Mode::Plan => plan::plan(flags, environment, summary),
            Mode::Apply | Mode::Check => run::run(flags, environment, summary),
        }
    })
}
