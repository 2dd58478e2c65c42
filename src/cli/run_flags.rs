//! The flags of `run` and `plan`, which are the same, and what they ask of the engine.

use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use rackwright_ansible::engine::{Options, TagFilter};
use rackwright_ansible::modules::Mode;
use rackwright_ansible::playbook::Settings;
use rackwright_core::files;

use super::connection_flags::ConnectionFlags;
use super::inputs::Inputs;
use super::job;
use super::stopped::{Result, Stopped};
use super::target::GivenPlay;

#[derive(Args, Clone, Default)]
pub struct Flags {
    /// Playbook files, or a built-in role such as external_access. A plan from `audit` needs none
    #[arg(required_unless_present = "plan", value_name = "TARGET")]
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
    pub limit: Option<String>,
    /// Only tasks with these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// No tasks with these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Ansible's check mode: change nothing, and skip what cannot predict its result
    #[arg(short = 'C', long)]
    pub check: bool,
    /// The same as `plan`
    #[arg(long)]
    pub dry_run: bool,
    /// Make only the changes of this saved plan, and none at all if planning again gives others
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Show each change field by field, and files line by line
    #[arg(short = 'D', long)]
    pub diff: bool,
    /// How many hosts to work on at once
    #[arg(short, long, value_parser = clap::value_parser!(u16).range(1..))]
    pub forks: Option<u16>,
    /// Show results; with -vvv also every request
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Start at the first task of this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Run handlers on hosts that have failed too
    #[arg(long)]
    force_handlers: bool,
    /// Forget the cached facts of every host first
    #[arg(long)]
    flush_cache: bool,
    /// Only read the playbook
    #[arg(long)]
    pub syntax_check: bool,
    #[command(flatten)]
    pub listings: ListingFlags,
    #[command(flatten, next_help_heading = "Planning")]
    pub planning: PlanningFlags,
    #[command(flatten, next_help_heading = "As a job")]
    pub job: job::Flags,
    #[command(flatten, next_help_heading = "Connection")]
    pub connection: ConnectionFlags,
    /// Where to look for ansible.cfg instead of the current folder.
    #[arg(skip)]
    pub settings_folder: Option<PathBuf>,
    /// In the place of targets.
    #[arg(skip)]
    pub given_play: Option<GivenPlay>,
}

#[derive(Args, Clone, Default)]
#[group(id = "listings")]
pub struct ListingFlags {
    /// Only list each play's hosts
    #[arg(long)]
    pub list_hosts: bool,
    /// Only list the tasks
    #[arg(long)]
    pub list_tasks: bool,
    /// Only list the tags
    #[arg(long)]
    pub list_tags: bool,
}

#[derive(Args, Clone, Default)]
#[group(id = "planning", multiple = true)]
pub struct PlanningFlags {
    /// How to print the plan
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Also save the plan, for `run --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "site")]
    pub out: Option<PathBuf>,
    /// Plan against a simulated site instead of the real one
    #[arg(long, value_name = "FILE")]
    pub site: Option<PathBuf>,
    /// Exit with 0 for no changes, 1 for an error, 2 for changes, 3 for none in an incomplete plan
    #[arg(long)]
    pub detailed_exitcode: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    Json,
}

impl Flags {
    pub fn for_planning(self) -> Self {
        Self { dry_run: true, ..self }
    }

    pub fn check_combination(&self) -> Result<()> {
        let modes = [self.dry_run, self.check, self.plan.is_some()];
        if modes.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(Stopped::because("a plan, --check and --plan exclude each other"));
        }
        if self.planning.any() && !self.dry_run {
            return Err(Stopped::because(
                "--format, --out, --site and --detailed-exitcode belong to `plan` or --dry-run",
            ));
        }
        Ok(())
    }

    /// No task is to run, not even in a dry run.
    pub fn only_inspects(&self) -> bool {
        self.listings.any() || self.syntax_check
    }

    pub fn mode(&self) -> Mode {
        if self.dry_run && !self.only_inspects() {
            Mode::Plan
        } else if self.check {
            Mode::Check
        } else {
            Mode::Apply
        }
    }

    pub fn options(&self, settings: &Settings, mode: Mode) -> Result<Options> {
        let limit = self.limit.as_deref().map(read_limit).transpose()?;
        let configured_verbosity = settings.get("DEFAULT_VERBOSITY").as_int().unwrap_or(0).min(6) as u8;
        let configured_forks = settings.get("DEFAULT_FORKS").as_int().unwrap_or(5).max(1) as usize;
        let tags = |given: &[String], setting| {
            if given.is_empty() {
                settings.list(setting)
            } else {
                given.iter().map(|tag| tag.trim().to_owned()).collect()
            }
        };
        Ok(Options {
            mode,
            diff: self.diff || settings.get("DIFF_ALWAYS").truthy(),
            verbosity: self.verbose.max(configured_verbosity),
            forks: self.forks.map_or(configured_forks, usize::from),
            tags: TagFilter { only: tags(&self.tags, "TAGS_RUN"), skip: tags(&self.skip_tags, "TAGS_SKIP") },
            limit,
            limit_as_given: self.limit.clone(),
            start_at: self.start_at_task.clone(),
            force_handlers: self.force_handlers || settings.get("DEFAULT_FORCE_HANDLERS").truthy(),
            flush_cache: self.flush_cache,
            connection_defaults: self.connection.defaults(settings)?,
        })
    }
}

impl ListingFlags {
    pub fn any(&self) -> bool {
        self.list_hosts || self.list_tasks || self.list_tags
    }
}

impl PlanningFlags {
    fn any(&self) -> bool {
        self.format.is_some() || self.out.is_some() || self.site.is_some() || self.detailed_exitcode
    }
}

/// The pattern, with each `@FILE` replaced by the hosts in that file.
pub fn read_limit(given: &str) -> Result<String> {
    let mut parts = Vec::new();
    for part in given.split(',') {
        match part.trim().strip_prefix('@') {
            Some(path) => {
                let text = files::read_text(path.as_ref())?;
                let hosts: Vec<_> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
                parts.push(hosts.join(","));
            }
            None => parts.push(part.to_owned()),
        }
    }
    let limit = parts.join(",");
    if limit.trim_matches([',', ' ']).is_empty() {
        return Err(Stopped::because("--limit is empty, and would mean every host"));
    }
    Ok(limit)
}
