//! A job as a child process. Its variables go down a pipe, whose closing tells it that the server is gone.

use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rackwright_clients::Gate;
use rackwright_clients::kubernetes::{Cluster, Credentials, LEASE};
use rackwright_core::runtime;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

use super::leases;
use super::work::{End, Handle, TIME_TO_STOP, Work};
use crate::environment::is_for_every_job;
use crate::error::Result;
use crate::log::Log;
use crate::store::Store;
use crate::template::Template;

/// An orphan has been stopping since its server died.
const TIME_FOR_AN_ORPHAN: Duration = Duration::from_secs(2);

pub fn run(work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
    let Work { id, template, variables, arguments, .. } = work;
    let (output, into_output) = io::pipe()?;
    runtime::handle().block_on(async {
        let mut child = start(&template, &arguments, &store.turn_file, into_output)?;
        let gone = || io::Error::other("the job's process is gone");
        let process = Pid::from_raw(child.id().ok_or_else(gone)?.cast_signed());
        let mut tether = child.stdin.take().ok_or_else(gone)?;
        // It does nothing before it has its variables, so no process works without being on record.
        store.start(id, &identity(process).unwrap_or_default())?;
        tether.write_all((variables + "\n").as_bytes()).await.ok();
        let status = tokio::select! {
            status = log_until_exit(&mut child, output, log) => status?,
            never = stop_when_told(process, handle) => match never {},
        };
        Ok(match status.code() {
            Some(code) => End::Exited(code, None),
            None => {
                let signal = status.signal().unwrap_or_default();
                End::Lost(format!("the job's process was killed by signal {signal}"))
            }
        })
    })
}

/// Takes the pipe's end for good: the output only ends once no copy of it is left here.
fn start(template: &Template, arguments: &[String], turn_file: &Path, output: PipeWriter) -> io::Result<Child> {
    // This path still leads to the running program when an upgrade has replaced its file.
    Command::new("/proc/self/exe")
        .arg0("rackwright")
        .args(arguments)
        .args(["--tethered", "--termination-log=/dev/null"])
        .current_dir(template.directory.as_deref().unwrap_or(".".as_ref()))
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_none_or(is_for_every_job)))
        .env("RACKWRIGHT_TURN_FILE", turn_file)
        .envs(template.environment().0)
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .stderr(output)
        .process_group(0)
        .kill_on_drop(true)
        .spawn()
}

async fn log_until_exit(child: &mut Child, output: PipeReader, log: &mut Log<'_>) -> io::Result<ExitStatus> {
    let mut lines = BufReader::new(Receiver::from_owned_fd(output.into())?).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        log.take_in(&String::from_utf8_lossy(&line));
    }
    child.wait().await
}

async fn stop_when_told(process: Pid, handle: &Handle) -> std::convert::Infallible {
    handle.stop.cancelled().await;
    kill(process, Signal::SIGTERM).ok();
    tokio::time::sleep(TIME_TO_STOP).await;
    killpg(process, Signal::SIGKILL).ok();
    std::future::pending().await
}

/// The id, when the process began, and in which boot: no other process has all three. `None` once it has ended.
fn identity(process: Pid) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let (_, after_name) = stat.rsplit_once(") ")?;
    let fields: Vec<_> = after_name.split(' ').collect();
    let is_zombie = fields.first() == Some(&"Z");
    if is_zombie {
        return None;
    }
    let start_time = fields.get(19)?;
    Some(format!("{process} {start_time} {}", boot.trim()))
}

/// `place` is the [`identity`] that the process had.
pub fn end_orphan(place: &str) -> End {
    let started = Instant::now();
    if let Some(process) = place.split(' ').next().and_then(|id| id.parse().ok()).map(Pid::from_raw) {
        while identity(process).as_deref() == Some(place) {
            if started.elapsed() > TIME_FOR_AN_ORPHAN {
                killpg(process, Signal::SIGKILL).ok();
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    End::Lost("the server stopped while the job was running".into())
}

/// OSAC's playbooks leave their Leases to go with their Pod. Here that is the server's, which stays.
pub fn release_leases(id: i64, template: &Template) -> rackwright_clients::Result<()> {
    let environment = template.environment();
    let Some(namespace) = environment.first(&["POD_NAMESPACE"]) else { return Ok(()) };
    let gate = Gate::new(false).with_settings(&environment)?;
    let hub = Cluster::connect(&Credentials::default(), &environment, &gate, None)?;
    leases::release(&hub.collection(LEASE.0, LEASE.1, Some(&namespace))?, id)
}
