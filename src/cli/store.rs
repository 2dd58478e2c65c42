//! `store`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use rackwright_server::backup;

use super::exit;
use super::stopped::{Result, Stopped};
use crate::report;

#[derive(Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Copy the jobs and their logs into a new file, as of one moment
    Backup(Places),
    /// Add the jobs of a backup that the store lacks
    Restore(Places),
}

#[derive(Args)]
struct Places {
    file: PathBuf,
    /// As for `serve`, which may be running
    #[arg(long, value_name = "DIR")]
    state_dir: PathBuf,
}

pub fn store(flags: &Flags) -> Result {
    let done = match &flags.action {
        Action::Backup(places) => {
            backup::make(&places.state_dir, &places.file).map(|jobs| format!("Saved {jobs} job(s)."))
        }
        Action::Restore(places) => {
            backup::restore(&places.state_dir, &places.file).map(|jobs| format!("Restored {jobs} job(s)."))
        }
    };
    report::out(&done.map_err(Stopped::because)?);
    Ok(exit::OK)
}
