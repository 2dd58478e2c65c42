//! `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use rackwright_core::Environment;
use rackwright_core::runtime::seconds;
use rackwright_server::{self as server, Executor};

use super::stopped::{Result, Stopped};
use super::{exit, offer};

const SECONDS_A_DAY: f64 = 86_400.0;

#[derive(Args)]
#[command(after_help = "The token is RACKWRIGHT_TOKEN. Jobs get the rest of the environment.")]
pub struct Flags {
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8052")]
    listen: SocketAddr,
    /// Where jobs and their logs are kept
    #[arg(long, value_name = "DIR")]
    state_dir: PathBuf,
    #[command(flatten)]
    offer: offer::Flags,
    /// Launch no schedule, as while AAP still runs them
    #[arg(long)]
    no_schedules: bool,
    /// Where jobs run
    #[arg(long, value_parser = ["local", "kubernetes"], default_value = "local")]
    executor: String,
    /// How many jobs run side by side
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    max_jobs: u16,
    /// How many more may wait
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    max_queue: u16,
    /// Delete jobs that ended longer ago
    #[arg(long, value_name = "DAYS", default_value_t = 30.0)]
    retention_days: f64,
    /// After SIGTERM, stop the jobs that have not ended by then
    #[arg(long, value_name = "SECONDS", default_value_t = 600.0)]
    drain_seconds: f64,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub fn serve(flags: Flags) -> Result {
    let environment = Environment::of_process();
    let token = environment
        .first(&[server::TOKEN_VARIABLE])
        .ok_or_else(|| Stopped::because("set RACKWRIGHT_TOKEN to the token that clients must send"))?;
    if flags.retention_days.is_nan() || flags.retention_days <= 0.0 {
        return Err(Stopped::because("--retention-days must be above 0: the operator polls a deleted job for ever"));
    }
    let (settings, mut offer) = flags.offer.read()?;
    for own in offer.unserved.iter().filter(|own| !own.is_needless) {
        tracing::warn!("{}: the {} {} is not served: it {}", own.place, own.kind.word(), own.name, own.why);
    }
    for schedule in &mut offer.schedules {
        schedule.is_enabled &= !flags.no_schedules;
    }
    let executor = match &*flags.executor {
        "kubernetes" => Executor::kubernetes(&settings, &environment).map_err(Stopped::because)?,
        _ => Executor::Local,
    };
    let options = server::Options {
        listen: flags.listen,
        tls: flags.tls_cert.zip(flags.tls_key),
        users: server::Users::new(token.clone().into(), &settings, &environment).map_err(Stopped::because)?,
        token: token.into(),
        webhook: server::Webhook::start(&settings.webhook, &environment).map_err(Stopped::because)?,
        approval_timeout: settings.approval_timeout,
        roles: offer::ROLES,
        templates: offer.templates,
        workflows: offer.workflows,
        schedules: offer.schedules,
        organizations: settings.organizations().map_err(Stopped::because)?,
        state_dir: flags.state_dir,
        executor,
        most_running: flags.max_jobs.into(),
        most_waiting: flags.max_queue.into(),
        retention_seconds: flags.retention_days * SECONDS_A_DAY,
        drain: seconds(flags.drain_seconds),
    };
    server::serve(options).map_err(Stopped::because)?;
    Ok(exit::OK)
}
