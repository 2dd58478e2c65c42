//! A job as a child process. Its variables go down a pipe, whose closing tells it that the server is gone.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rackwright_clients::Gate;
use rackwright_clients::kubernetes::{Cluster, Credentials, LEASE};
use rackwright_core::{Environment, runtime};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{End, Handle, TIME_TO_STOP, Work};
use crate::log::Log;
use crate::store::Store;
use crate::templates::Template;
use crate::{Result, TOKEN_VARIABLE};

/// An orphan has been stopping since its server died.
const TIME_FOR_AN_ORPHAN: Duration = Duration::from_secs(2);

/// The id, when the process began, and in which boot: no other process has all three. `None` once it has ended.
fn identity(process: Pid) -> Option<String> {
    let (stat, boot) = (
        std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?,
        std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?,
    );
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    (fields.first() != Some(&"Z")).then_some(format!("{process} {} {}", fields.get(19)?, boot.trim()))
}

/// The server's variable `RACKWRIGHT_GROUP_NETWORK_X` is `X` to the jobs of the group `network`, and hidden from others.
const GROUP_PREFIX: &str = "RACKWRIGHT_GROUP_";

fn is_for_every_job(name: &str) -> bool {
    name != TOKEN_VARIABLE && !name.starts_with(GROUP_PREFIX)
}

/// The server's, over it the group's, and over that the template's own.
pub fn environment_of(template: &Template) -> Environment {
    let of_server = Environment::of_process().0;
    let mut variables = of_server.clone();
    variables.retain(|name, _| is_for_every_job(name));
    if let Some(group) = &template.group {
        let prefix = format!("{GROUP_PREFIX}{}_", group.name.to_uppercase());
        let own =
            of_server.iter().filter_map(|(name, value)| Some((name.strip_prefix(&prefix)?.to_owned(), value.clone())));
        variables.extend(own);
    }
    variables.extend(template.choice.environment.iter().map(|(name, value)| (name.clone(), value.to_string())));
    Environment(variables)
}

pub fn run(work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
    let (Work { id, template, variables, is_check }, (output, into_output)) = (work, std::io::pipe()?);
    runtime::handle().block_on(async {
        // This path still leads to the running program when an upgrade has replaced its file.
        let mut child = tokio::process::Command::new("/proc/self/exe")
            .arg0("rackwright")
            .args(template.arguments(is_check))
            .args(["--tethered", "--termination-log=/dev/null"])
            .current_dir(template.directory.as_deref().unwrap_or(".".as_ref()))
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_none_or(is_for_every_job)))
            .envs(environment_of(&template).0)
            .stdin(Stdio::piped())
            .stdout(into_output.try_clone()?)
            .stderr(into_output)
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let (process, mut tether) = child
            .id()
            .map(|id| Pid::from_raw(id.cast_signed()))
            .zip(child.stdin.take())
            .ok_or_else(|| std::io::Error::other("the job's process is gone"))?;
        // It does nothing before it has its variables, so no process works without being on record.
        store.start(id, &identity(process).unwrap_or_default())?;
        tether.write_all((variables + "\n").as_bytes()).await.ok();
        let mut lines = BufReader::new(tokio::net::unix::pipe::Receiver::from_owned_fd(output.into())?).split(b'\n');
        let read = async {
            while let Some(line) = lines.next_segment().await? {
                log.take_in(&String::from_utf8_lossy(&line));
            }
            Ok::<_, crate::Error>(child.wait().await?)
        };
        let stop = async {
            handle.stop.cancelled().await;
            kill(process, Signal::SIGTERM).ok();
            tokio::time::sleep(TIME_TO_STOP).await;
            killpg(process, Signal::SIGKILL).ok();
            std::future::pending().await
        };
        let status = tokio::select! { status = read => status, never = stop => never }?;
        Ok(status.code().map_or_else(
            || End::Lost(format!("the job's process was killed by signal {}", status.signal().unwrap_or_default())),
            |code| End::Exited(code, None),
        ))
    })
}

pub fn end_orphan(place: &str) -> End {
    let (process, started) =
        (place.split(' ').next().and_then(|id| id.parse().ok()).map(Pid::from_raw), Instant::now());
    while let Some(process) = process.filter(|process| identity(*process).as_deref() == Some(place)) {
        if started.elapsed() > TIME_FOR_AN_ORPHAN {
            killpg(process, Signal::SIGKILL).ok();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    End::Lost("the server stopped while the job was running".into())
}

/// OSAC's playbooks leave their Leases to go with their Pod. Here that is the server's, which stays.
pub fn release_leases(id: i64, template: &Template) -> rackwright_clients::Result<()> {
    let environment = environment_of(template);
    let Some(namespace) = environment.first(&["POD_NAMESPACE"]) else { return Ok(()) };
    let gate = Gate::new(false).with_settings(&environment)?;
    let hub = Cluster::connect(&Credentials::default(), &environment, &gate, None)?;
    super::release_leases(&hub.collection(LEASE.0, LEASE.1, Some(&namespace))?, id)
}
