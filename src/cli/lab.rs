//! `lab`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use rackwright_core::context::RunContext;
use rackwright_core::value::secret;
use rackwright_core::value::words::shell_quote;
use rackwright_core::{Environment, files, runtime};
use rackwright_lab::site::Site;
use rackwright_lab::{Lab, Log, Stop};

use super::{Result, Stopped, exit};
use crate::{capture, report};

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
    match &flags.command {
        Some(Command::Capture { out }) => write_capture(out.as_deref())?,
        None => serve(flags)?,
    }
    Ok(exit::OK)
}

fn write_capture(out: Option<&Path>) -> Result<()> {
    let site = capture::capture(&Environment::of_process()).map_err(Stopped::because)?;
    let text = serde_yaml::to_string(&site).map_err(Stopped::because)?;
    match out {
        Some(path) => std::fs::write(path, text)?,
        None => report::data(text.trim_end()),
    }
    Ok(())
}

/// Until a signal comes.
fn serve(flags: &Flags) -> Result<()> {
    runtime::stop_on_signals()?;
    let site = match flags.file.as_deref().or(flags.site.as_deref()) {
        Some(file) => read(file)?,
        None => built_in(crate::built_in::DEMO_SITE)?,
    };
    // The lab knows nothing of this run, and its start may wait long for a real hub, so a thread passes a stop on.
    let stop = Stop::new();
    let stop_on_signal = stop.clone();
    let signal = runtime::spawn(move || {
        runtime::wait(std::future::pending::<()>()).ok();
        stop_on_signal.cancel();
    })?;
    let context = RunContext::current();
    let log: Log = Arc::new(move |service, request, outcome| {
        context.enter(|| report::err(&format!("{service} {request} {outcome}")));
    });
    let hub = flags.hub.as_deref().map(files::absolute);
    let lab = start(&site, hub.as_deref(), &log, &stop)?;
    let exports: Vec<_> =
        lab.environment.iter().map(|(name, value)| format!("export {name}={}", shell_quote(value))).collect();
    report::data(&format!("{}\n# The lab is up. Stop it with Ctrl+C.", exports.join("\n")));
    signal.join().ok();
    Ok(())
}

/// Also keeps the key that the lab made out of this run's messages.
fn start(site: &Site, hub: Option<&Path>, log: &Log, stop: &Stop) -> Result<Lab> {
    let lab = Lab::start(site, hub, log, stop)?;
    if let Some((_, key)) = lab.environment.iter().find(|(name, _)| name == "DNS_TSIG_SECRET") {
        secret::remember(key);
    }
    Ok(lab)
}

pub fn read(file: &Path) -> Result<Site> {
    Site::parse(&files::read_text(file)?).map_err(|why| Stopped::because(format!("{}: {why}", file.display())))
}

pub fn built_in(text: &str) -> Result<Site> {
    Site::parse(text).map_err(Stopped::because)
}

/// Starts a silent lab, which serves until it is dropped. Its environment holds nothing of this process's, so no real
/// site can be reached by mistake.
pub fn start_apart(site: &Site) -> Result<(Lab, Environment)> {
    let silent: Log = Arc::new(|_, _, _| {});
    let lab = start(site, None, &silent, &Stop::new())?;
    let environment = Environment(lab.environment.iter().cloned().collect());
    Ok((lab, environment))
}
