//! `trace`.

use clap::{Args, ValueEnum};
use rackwright_core::Environment;
use rackwright_osac::trace::{self, State};

use super::stopped::{Result, Stopped};
use super::{exit, job, whole_site};
use crate::report;

#[derive(Args, Default)]
pub struct Flags {
    /// An address, a DNS name, a resource (NAME, KIND/NAME or KIND/NAMESPACE/NAME) or a host
    #[arg(value_name = "ADDRESS|NAME", required_unless_present = "json_events")]
    what: Option<String>,
    #[command(flatten)]
    pub whole_site: whole_site::Flags,
    /// How to print the trace
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    #[command(flatten, next_help_heading = "As a job")]
    pub job: job::Flags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn trace(flags: &Flags, environment: &Environment) -> Result {
    let traced = flags
        .whole_site
        .reading(environment, |reach| trace::trace(reach, flags.what.as_deref().unwrap_or_default()))?;
    match flags.format.unwrap_or(Format::Text) {
        Format::Text => report::out(&report::trace_as_text(&traced)),
        Format::Json => report::out(&serde_json::to_string_pretty(&traced).map_err(Stopped::because)?),
    }
    let is_detailed = flags.whole_site.detailed_exitcode;
    Ok(match traced.paths.iter().map(|path| path.state).max() {
        None => exit::ERROR,
        Some(_) if !traced.unread.is_empty() && is_detailed => exit::ERROR,
        Some(_) if !traced.unread.is_empty() => exit::HOST_FAILED,
        Some(State::Broken) if is_detailed => exit::HAS_CHANGES,
        Some(State::Unknown) if is_detailed => exit::IS_INCOMPLETE,
        Some(_) => exit::OK,
    })
}
