//! `audit`.

use std::path::PathBuf;

use clap::Args;
use rackwright_core::Environment;
use rackwright_osac::audit::{Kind, Report};

use super::repairs::{self, Selection};
use super::run_flags::Format;
use super::stopped::{Result, Stopped};
use super::{exit, job, whole_site};
use crate::report;

#[derive(Args, Default)]
pub struct Flags {
    #[command(flatten)]
    whole_site: whole_site::Flags,
    /// How to print the report
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Only findings of these kinds, or about these resources
    #[arg(long, value_name = "KIND|RESOURCE", value_delimiter = ',')]
    only: Vec<String>,
    /// Ask every guest cluster for its ingress VIP, and not only where that is in doubt
    #[arg(long)]
    guests: bool,
    /// Save the repairs as a plan, for `run --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "site")]
    out: Option<PathBuf>,
    /// Let that plan delete the orphans too
    #[arg(long, requires = "out")]
    delete_orphans: bool,
    /// Show every finding, and not only the first of each kind
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten, next_help_heading = "As a job")]
    pub job: job::Flags,
}

pub fn audit(flags: &Flags, environment: Environment) -> Result {
    let selection = Selection {
        whole_site: flags.whole_site.clone(),
        only: flags.only.clone(),
        asks_every_guest: flags.guests,
        deletes_orphans: flags.delete_orphans,
    };
    let found = selection.audit(&environment)?;
    let format = flags.format.unwrap_or(Format::Text);
    match format {
        Format::Text => report::out(&report::audit_as_text(&found, flags.verbose || !flags.only.is_empty())),
        Format::Markdown => report::out(&report::audit_as_markdown(&found)),
        Format::Json => report::out(&serde_json::to_string_pretty(&found).map_err(Stopped::because)?),
    }
    if let Some(path) = &flags.out {
        // Standard output stays one document.
        let say = if matches!(format, Format::Text) { report::out } else { report::err };
        repairs::save(&selection, &found, environment, path, say)?;
    }
    Ok(exit_code(&found, flags.whole_site.detailed_exitcode))
}

/// As `plan`'s.
fn exit_code(found: &Report, is_detailed: bool) -> u8 {
    let is_wrong = found.findings.iter().any(|finding| !matches!(finding.kind, Kind::Unread | Kind::InProgress));
    match is_detailed {
        false if found.has_failed() => exit::HOST_FAILED,
        false => exit::OK,
        true if found.has_failed() => exit::ERROR,
        true if is_wrong => exit::HAS_CHANGES,
        true if !found.complete => exit::IS_INCOMPLETE,
        true => exit::OK,
    }
}
