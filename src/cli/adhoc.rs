//! `adhoc`: one module on some hosts, with the flags and the output of `ansible`.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use rackwright_ansible::playbook::Settings;
use rackwright_core::Environment;
use rackwright_core::event::Event;
use rackwright_core::value::{Map, MapExt, Value, json, map};

use super::connection_flags::ConnectionFlags;
use super::execution::Execution;
use super::inputs::Inputs;
use super::stopped::{Result, Stopped};
use super::target::GivenPlay;
use super::{exit, plan, run_flags};
use crate::report::{self, HostResults, Summary};

#[derive(Args)]
pub struct Flags {
    /// The hosts, such as all or 'web:!web3'
    pattern: String,
    /// Default: command
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// name=value pairs, a JSON object, or a command line
    #[arg(short, long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    args: String,
    #[command(flatten)]
    inputs: Inputs,
    /// Only these hosts: a pattern, or @FILE
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Only list the hosts
    #[arg(long)]
    list_hosts: bool,
    /// Ansible's check mode
    #[arg(short = 'C', long, conflicts_with = "dry_run")]
    check: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Show each change field by field, and files line by line
    #[arg(short = 'D', long)]
    diff: bool,
    /// How many hosts to work on at once
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    forks: Option<u16>,
    /// With -vvv, also show every request
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// One line for each host
    #[arg(short, long)]
    one_line: bool,
    /// Also save each host's result in this folder, as JSON
    #[arg(short, long, value_name = "DIR")]
    tree: Option<PathBuf>,
    /// Run in the background on the host, for at most so long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u32>,
    /// With -B: how often to look. With 0, do not wait
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u32>,
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u32>,
    /// The folder that stands for a playbook's, with its group_vars, roles and files
    #[arg(long, value_name = "DIR", default_value = ".")]
    playbook_dir: PathBuf,
    /// More folders of Python modules, apart by colons
    #[arg(short = 'M', long, value_name = "DIRS")]
    module_path: Vec<String>,
    /// Without effect, since no facts are kept between runs.
    #[arg(long, hide = true)]
    flush_cache: bool,
    #[command(flatten, next_help_heading = "Connection")]
    connection: ConnectionFlags,
}

pub fn adhoc(flags: &Flags) -> Result {
    let environment = flags.environment();
    let run_flags = flags.as_run()?;
    if flags.dry_run {
        return plan::plan(&run_flags, environment, &Summary::default());
    }
    let execution = Execution::read(&run_flags, environment, run_flags.mode())?;
    if flags.list_hosts {
        return list_hosts(&execution);
    }
    if let Some(folder) = &flags.tree {
        std::fs::create_dir_all(folder).map_err(|error| Stopped::because(format!("{}: {error}", folder.display())))?;
    }
    let results = HostResults { is_one_line: flags.one_line, tree: flags.tree.as_deref() };
    execution.stream(&|event: &Event<'_>| results.show(event), None)
}

fn list_hosts(execution: &Execution) -> Result {
    for play in &execution.plays {
        let (_name, hosts) = execution.silent_engine().name_and_hosts(play)?;
        report::out(&format!("  hosts ({}):", hosts.len()));
        for host in &hosts {
            report::out(&format!("    {host}"));
        }
    }
    Ok(exit::OK)
}

impl Flags {
    fn environment(&self) -> Environment {
        let mut environment = Environment::of_process();
        if !self.module_path.is_empty() {
            let mut folders = self.module_path.clone();
            folders.extend(environment.first(&["ANSIBLE_LIBRARY"]));
            environment.0.insert("ANSIBLE_LIBRARY".into(), folders.join(":"));
        }
        environment
    }

    fn as_run(&self) -> Result<run_flags::Flags> {
        let tasks = if self.list_hosts { Vec::new() } else { vec![self.task()?] };
        let play =
            map! { "name" => "Ad hoc", "hosts" => self.pattern.as_str(), "gather_facts" => false, "tasks" => tasks };
        let mut run = run_flags::Flags::default();
        run.given_play =
            Some(GivenPlay { plays: vec![play], variables: Map::new(), folder: self.playbook_dir.clone() });
        run.inputs = self.inputs.clone();
        run.limit = self.limit.clone();
        run.check = self.check;
        run.dry_run = self.dry_run;
        run.diff = self.diff;
        run.forks = self.forks;
        run.verbose = self.verbose;
        run.connection = self.connection.clone();
        Ok(run)
    }

    fn task(&self) -> Result<Map> {
        let module = self.module()?;
        let arguments = self.args.trim();
        if arguments.is_empty() && ["command", "shell", "raw", "script"].contains(&module.as_str()) {
            let is_playbook = self.pattern.ends_with(".yml") || self.pattern.ends_with(".yaml");
            let hint = if is_playbook { "; a playbook needs `rackwright run`" } else { "" };
            return Err(Stopped::because(format!("No argument passed to {module} module{hint}")));
        }
        let mut task = match json::parse(arguments) {
            Ok(named @ Value::Map(_)) => map! { "action" => module, "args" => named },
            _ => map! { "action" => format!("{module} {arguments}").trim_end() },
        };
        for (keyword, seconds) in [("timeout", self.task_timeout), ("async", self.background), ("poll", self.poll)] {
            if let Some(seconds) = seconds {
                task.set(keyword, seconds);
            }
        }
        Ok(task)
    }

    fn module(&self) -> Result<String> {
        match &self.module_name {
            Some(name) => Ok(name.clone()),
            None => Ok(Settings::load(&self.environment(), Path::new("."))?.get("DEFAULT_MODULE_NAME").to_string()),
        }
    }
}
