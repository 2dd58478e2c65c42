//! `run`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{ArgAction, Args};
use rackwright_ansible::engine::{Approval, Engine, Options, Outcome, TagFilter};
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::modules::control::ask;
use rackwright_ansible::modules::{Change, Mode};
use rackwright_ansible::playbook::{Library, Play, Problem};
use rackwright_clients::Gate;
use rackwright_core::event::{Event, Report, Turn};
use rackwright_core::value::{Map, Value, map, secret};
use rackwright_core::{Environment, files, runtime};

use super::inputs::{Inputs, password_from};
use super::{Result, Stopped, exit, job, listing, plan, target};
use crate::report::{self, Summary, Terminal};

#[derive(Args, Clone, Default)]
pub struct Flags {
    /// Playbook files, or a built-in role such as external_access
    #[arg(required = true, value_name = "TARGET")]
    pub targets: Vec<String>,
    #[command(flatten)]
    pub inputs: Inputs,
    /// The job's resource: a file, or KIND/NAME with -n
    #[arg(long, value_name = "FILE|KIND/NAME")]
    pub resource: Option<String>,
    /// The resource's namespace
    #[arg(short, long, requires = "resource")]
    pub namespace: Option<String>,
    /// Only these hosts: a pattern, or @FILE
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Only tasks with these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// No tasks with these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Ansible's check mode: change nothing, and skip what cannot predict its result
    #[arg(short = 'C', long)]
    check: bool,
    /// The same as `plan`
    #[arg(long)]
    dry_run: bool,
    /// Make only the changes of this saved plan, and none at all if planning again gives others
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Show each change field by field, and files line by line
    #[arg(short = 'D', long)]
    diff: bool,
    /// How many hosts to work on at once
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    forks: Option<u16>,
    /// Show results; with -vvv also every request
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Start at the first task of this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Run handlers on hosts that have failed too
    #[arg(long)]
    force_handlers: bool,
    /// Only read the playbook
    #[arg(long)]
    syntax_check: bool,
    #[command(flatten)]
    listings: listing::Flags,
    #[command(flatten, next_help_heading = "Planning")]
    pub planning: plan::Flags,
    #[command(flatten, next_help_heading = "As a job")]
    pub job: job::Flags,
    #[command(flatten, next_help_heading = "Connection")]
    connection: ConnectionFlags,
    /// Where to look for ansible.cfg instead of the current folder.
    #[arg(skip)]
    pub settings_folder: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
struct ConnectionFlags {
    /// ssh or local
    #[arg(short, long)]
    connection: Option<String>,
    /// The user to log in as
    #[arg(short, long)]
    user: Option<String>,
    #[arg(long, alias = "key-file", value_name = "FILE")]
    private_key: Option<String>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    #[arg(long, alias = "conn-pass-file", value_name = "FILE")]
    connection_password_file: Option<String>,
    /// Seconds to wait for a connection
    #[arg(short = 'T', long)]
    timeout: Option<u32>,
    /// Options for SSH, such as "-o ProxyJump=bastion"
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_common_args: Option<String>,
    #[arg(long, allow_hyphen_values = true, value_name = "OPTIONS")]
    ssh_extra_args: Option<String>,
    /// Run tasks through sudo
    #[arg(short, long)]
    r#become: bool,
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    #[arg(long, value_parser = ["sudo"], value_name = "METHOD")]
    become_method: Option<String>,
    /// Ask for sudo's password
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    #[arg(long, alias = "become-pass-file", value_name = "FILE")]
    become_password_file: Option<String>,
}

/// Everything that a run needs, read and checked.
pub struct Job {
    pub library: Library,
    pub inventory: Inventory,
    pub options: Options,
    pub plays: Vec<Play>,
}

pub fn run(flags: &Flags, environment: Environment, summary: &Summary) -> Result {
    let only_reads = flags.listings.any() || flags.syntax_check;
    match (flags.dry_run, flags.check, flags.plan.is_some()) {
        (true, false, false) if !only_reads => return plan::plan(flags, environment, summary),
        (true, true, _) | (true, _, true) | (_, true, true) => {
            return Err(Stopped::because("a plan, --check and --plan exclude each other"));
        }
        (false, ..) if flags.planning.any() => {
            return Err(Stopped::because(
                "--format, --out, --site and --detailed-exitcode belong to `plan` or --dry-run",
            ));
        }
        _ => {}
    }
    let reviewed = flags
        .plan
        .as_ref()
        .filter(|_| !only_reads)
        .map(|path| plan::still_holding(path, flags, environment.clone()))
        .transpose()?;
    let job = Job::read(flags, environment, if flags.check { Mode::Check } else { Mode::Apply })?;
    if flags.listings.any() {
        return listing::list(&flags.listings, &flags.targets, &job);
    }
    job.preflight()?;
    if flags.syntax_check {
        flags.targets.iter().for_each(|target| report::out(&format!("\nplaybook: {target}")));
        return Ok(exit::OK);
    }
    runtime::stop_on_signals()?;
    let terminal = Terminal::new(job.options.verbosity, job.library.settings.get("DISPLAY_SKIPPED_HOSTS").truthy());
    let show = |event: &Event<'_>| {
        summary.take_in(event);
        if flags.job.json_events {
            report::emit(report::json_event(event), terminal.text(event).as_deref())
        } else {
            terminal.show(event)
        }
    };
    // A refusal ends the run red, whatever `rescue` or `ignore_errors` make of it.
    let has_refused = AtomicBool::new(false);
    let approve = reviewed.as_ref().map(|promise| {
        |change: &Change, report: &Report, turn: Turn| {
            promise.approve(change, report, turn).inspect_err(|_| has_refused.store(true, Ordering::Relaxed))
        }
    });
    let code = exit_code(
        &job.engine(&show).with_approval(approve.as_ref().map(|approve| approve as Approval<'_>)).run(&job.plays)?,
    );
    Ok(if code == exit::OK && has_refused.into_inner() { exit::HOST_FAILED } else { code })
}

pub fn exit_code(outcome: &Outcome) -> u8 {
    let reasons = [
        (runtime::is_stopping(), exit::INTERRUPTED),
        (outcome.any_unreachable, exit::UNREACHABLE),
        (outcome.any_failed, exit::HOST_FAILED),
    ];
    reasons.iter().find(|(applies, _)| *applies).map_or(exit::OK, |(_, code)| *code)
}

impl Job {
    pub fn read(flags: &Flags, environment: Environment, mode: Mode) -> Result<Self> {
        let folder = flags.settings_folder.as_deref().unwrap_or(Path::new("."));
        let mut library = flags.inputs.library(environment, folder, Gate::new(mode == Mode::Plan))?;
        for (name, value) in flags.job.variables()? {
            library.extra_vars.entry(name).or_insert(value);
        }
        if let Some(resource) = &flags.resource {
            target::add_resource(&mut library, resource, flags.namespace.as_deref())?;
        }
        let (plays, problems) = target::load(&flags.targets, &mut library, !flags.inputs.inventory.is_empty());
        if !problems.is_empty() {
            return Err(Stopped(problems));
        }
        let (inventory, options) = (flags.inputs.inventory(&library)?, flags.options(&library, mode)?);
        if let Some(limit) =
            options.limit.as_ref().filter(|limit| inventory.select(limit).is_ok_and(|hosts| hosts.is_empty()))
        {
            return Err(Stopped::because(format!("--limit {limit} leaves no host to run on")));
        }
        Ok(Self { library, inventory, options, plays })
    }

    pub fn engine<'a>(&'a self, listener: &'a (dyn Fn(&Event<'_>) + Sync)) -> Engine<'a> {
        Engine::new(&self.library, &self.options, self.inventory.clone(), listener)
    }

    pub fn preflight(&self) -> Result<()> {
        let (warnings, refusals): (Vec<_>, Vec<_>) =
            self.engine(&|_| {}).preflight(&self.plays).problems.into_iter().partition(Problem::fails_only_if_reached);
        for problem in warnings {
            report::warning(&format!(
                "{}: this will fail if it is reached: {problem}",
                problem.position.as_ref().map(ToString::to_string).unwrap_or_default()
            ));
        }
        if refusals.is_empty() { Ok(()) } else { Err(Stopped(refusals)) }
    }
}

impl Flags {
    pub fn for_planning(self) -> Self {
        Self { dry_run: true, ..self }
    }

    pub fn options(&self, library: &Library, mode: Mode) -> Result<Options> {
        let settings = &library.settings;
        let tags = |given: &[String], setting| {
            if given.is_empty() {
                settings.list(setting)
            } else {
                given.iter().map(|tag| tag.trim().to_owned()).collect()
            }
        };
        let listed = |part: &str| match part.trim().strip_prefix('@') {
            Some(path) => Ok(files::read_text(path.as_ref())?
                .trim_start_matches('\u{feff}')
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(",")),
            None => Ok(part.to_owned()),
        };
        let limit = self
            .limit
            .as_ref()
            .map(|limit| limit.split(',').map(listed).collect::<Result<Vec<_>>>())
            .transpose()?
            .map(|parts| parts.join(","));
        if limit.as_ref().is_some_and(|limit| limit.trim_matches([',', ' ']).is_empty()) {
            return Err(Stopped::because("--limit is empty, and would mean every host"));
        }
        Ok(Options {
            mode,
            diff: self.diff || settings.get("DIFF_ALWAYS").truthy(),
            verbosity: self.verbose.max(settings.get("DEFAULT_VERBOSITY").as_int().unwrap_or(0).min(6) as u8),
            forks: self.forks.map_or(settings.get("DEFAULT_FORKS").as_int().unwrap_or(5).max(1) as usize, usize::from),
            tags: TagFilter { only: tags(&self.tags, "TAGS_RUN"), skip: tags(&self.skip_tags, "TAGS_SKIP") },
            limit,
            start_at: self.start_at_task.clone(),
            force_handlers: self.force_handlers || settings.get("DEFAULT_FORCE_HANDLERS").truthy(),
            connection_defaults: self.connection.defaults(library)?,
        })
    }
}

impl ConnectionFlags {
    fn defaults(&self, library: &Library) -> Result<Map> {
        let or = |given: Value, setting: &str| {
            if given.truthy() { given } else { library.settings.get(setting).listed().pop().into() }
        };
        let password = |is_asked: bool, file: &Option<String>, prompt| -> Result<Value> {
            let stored = file
                .as_ref()
                .map(|file| password_from(file, &[]))
                .transpose()?
                .map(|password| password.expose().to_owned());
            Ok(secret::mark(&is_asked.then(|| ask(prompt, false)).transpose()?.or(stored).into()))
        };
        let mut defaults = map! {
            "ansible_connection" => or(self.connection.clone().into(), "DEFAULT_TRANSPORT"),
            "ansible_user" => or(self.user.clone().into(), "DEFAULT_REMOTE_USER"),
            "ansible_port" => or(Value::Null, "DEFAULT_REMOTE_PORT"),
            "ansible_password" => password(self.ask_pass, &self.connection_password_file, "SSH password: ")?,
            "ansible_private_key_file" => or(self.private_key.clone().into(), "DEFAULT_PRIVATE_KEY_FILE"),
            "ansible_ssh_timeout" => or(self.timeout.into(), "DEFAULT_TIMEOUT"),
            "ansible_host_key_checking" => or(Value::Null, "HOST_KEY_CHECKING"),
            "ansible_ssh_args" => or(Value::Null, "SSH_ARGS"),
            "ansible_ssh_common_args" => or(self.ssh_common_args.clone().into(), "SSH_COMMON_ARGS"),
            "ansible_ssh_extra_args" => self.ssh_extra_args.clone(),
            "ansible_become" => or(self.r#become.into(), "DEFAULT_BECOME"),
            "ansible_become_user" => or(self.become_user.clone().into(), "DEFAULT_BECOME_USER"),
            "ansible_become_method" => or(self.become_method.clone().into(), "DEFAULT_BECOME_METHOD"),
            "ansible_become_password" => password(self.ask_become_pass, &self.become_password_file, "BECOME password: ")?,
        };
        defaults.retain(|_, value| !value.is_null());
        Ok(defaults)
    }
}
