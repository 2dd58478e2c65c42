//! `lab`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use rackwright_core::value::words::shell_quote;
use rackwright_core::{Environment, files, runtime};
use rackwright_lab::site::Site;
use rackwright_lab::{Lab, Log};

use super::{Result, Stopped, exit};
use crate::report;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Flags {
    #[command(subcommand)]
    command: Option<Command>,
    /// The site's description. Default: the demo's
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// The same, as an option
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    site: Option<PathBuf>,
    /// Put the hub's objects into this real API server on loopback, instead of simulating one
    #[arg(long, value_name = "KUBECONFIG")]
    hub: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Describe the live site that the environment points at, without its secrets
    Capture {
        /// Write to this file instead of standard output
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub fn lab(flags: &Flags) -> Result {
    if let Some(Command::Capture { out }) = &flags.command {
        let site = rackwright_lab::capture(&Environment::of_process()).map_err(Stopped::because)?;
        let text = serde_yaml::to_string(&site).map_err(Stopped::because)?;
        match out {
            Some(path) => std::fs::write(path, text)?,
            None => report::data(text.trim_end()),
        }
        return Ok(exit::OK);
    }
    runtime::stop_on_signals()?;
    let log: Log = Arc::new(|service, request, outcome| report::err(&format!("{service} {request} {outcome}")));
    let site =
        flags.file.as_deref().or(flags.site.as_deref()).map_or_else(|| built_in(crate::built_in::DEMO_SITE), read)?;
    let lab = Lab::start(&site, flags.hub.as_deref(), &log)?;
    let exports: Vec<_> =
        lab.environment.iter().map(|(name, value)| format!("export {name}={}", shell_quote(value))).collect();
    report::data(&format!("{}\n# The lab is up. Stop it with Ctrl+C.", exports.join("\n")));
    runtime::wait(std::future::pending::<()>()).ok();
    Ok(exit::OK)
}

pub fn read(file: &Path) -> Result<Site> {
    Site::parse(&files::read_text(file)?).map_err(|why| Stopped::because(format!("{}: {why}", file.display())))
}

pub fn built_in(text: &str) -> Result<Site> {
    Site::parse(text).map_err(Stopped::because)
}

/// Starts a silent lab. Its environment holds nothing of this process's, so no real site can be reached by mistake.
pub fn start_apart(site: &Site) -> Result<(Lab, Environment)> {
    let lab = Lab::start(site, None, &(Arc::new(|_: &str, _: &str, _: &str| {}) as Log))?;
    let environment = Environment(lab.environment.iter().cloned().collect());
    Ok((lab, environment))
}
