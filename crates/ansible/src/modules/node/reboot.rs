//! `reboot`.

use std::time::{Duration, Instant};

use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::perform;
use super::program::{Program, failure_of};
use crate::connection::{Command, Output};
use crate::modules::{Failure, FailureKind, ModuleCall, Result};

const SEARCH_PATHS: [&str; 5] = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin"];
/// A host that goes down may neither answer nor close its connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Restarts the host, and waits until it is back.
#[derive(Deserialize, JsonSchema)]
pub struct Reboot {
    /// Seconds, which `shutdown` gets as whole minutes.
    #[serde(default, alias = "pre_reboot_delay_sec")]
    pre_reboot_delay: i64,
    /// Seconds before the first look.
    #[serde(default, alias = "post_reboot_delay_sec")]
    post_reboot_delay: f64,
    /// Seconds for the host to come back, and as many for `test_command`. Default 600.
    #[serde(alias = "reboot_timeout_sec")]
    reboot_timeout: Option<f64>,
    /// Seconds for each try to connect.
    #[serde(alias = "connect_timeout_sec")]
    connect_timeout: Option<f64>,
    /// Has to succeed before the host counts as back. Default `whoami`.
    test_command: Option<String>,
    /// Shown to the users who are logged in.
    msg: Option<String>,
    /// The folders to look for `shutdown` or `reboot_command` in.
    search_paths: Option<Vec<String>>,
    /// Prints something else after each boot. Default `cat /proc/sys/kernel/random/boot_id`.
    boot_time_command: Option<String>,
    /// Instead of `shutdown -r`.
    reboot_command: Option<String>,
}

pub fn reboot(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Reboot = call.parse()?;
    if (call.host.connect)()?.is_local() {
        let message = "Running reboot with local connection would reboot the control node.";
        return Err(Failure::with(message, map! { "changed" => false, "elapsed" => 0, "rebooted" => false }));
    }
    let elapsed = perform(call, "reboot", || wanted.restart(call))?.unwrap_or_default();
    Ok(map! { "changed" => true, "rebooted" => true, "elapsed" => elapsed.as_secs() })
}

impl Reboot {
    /// Gives how long the host took.
    fn restart(&self, call: &ModuleCall<'_>) -> Result<Duration> {
        let command = self.command(call)?;
        let last_boot = self.boot_mark(call)?;
        let started = Instant::now();
        let failed = |message: String, has_rebooted: bool| {
            Failure::with(message, map! { "rebooted" => has_rebooted, "elapsed" => started.elapsed().as_secs() })
        };
        if let Some(refusal) = send(call, command)? {
            let (stdout, stderr) = (refusal.stdout_text(), refusal.stderr_text());
            return Err(failed(
                format!("Reboot command failed. Error was: '{}, {}'", stdout.trim(), stderr.trim()),
                false,
            ));
        }
        runtime::sleep(seconds(self.post_reboot_delay.max(0.0)))?;
        let has_booted = || match self.boot_mark(call)? {
            boot if boot.is_empty() || boot == last_boot => Err("boot time has not changed".into()),
            _ => Ok(()),
        };
        let works = || run_line(call, self.test_command.as_deref().unwrap_or("whoami")).map(drop);
        let patience = seconds(self.connect_timeout.filter(|given| *given > 0.0).unwrap_or(30.0));
        self.await_success(call, "last boot time check", &|| runtime::with_time_limit(Some(patience), has_booted))
            .and_then(|()| self.await_success(call, "post-reboot test command", &works))
            .map_err(|failure| failed(failure.message, true))?;
        Ok(started.elapsed())
    }

    fn command(&self, call: &ModuleCall<'_>) -> Result<Command> {
        let Some(line) = &self.reboot_command else {
            let minutes = (self.pre_reboot_delay.max(0) / 60).to_string();
            let message = self.msg.clone().unwrap_or("Reboot initiated by Ansible".into());
            let argv = vec![self.find(call, "shutdown")?, "-r".into(), minutes, message];
            return Ok(Command { argv, ..Command::default() });
        };
        let (name, arguments) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        Ok(Command::shell(&format!("{} {arguments}", self.find(call, name)?)))
    }

    fn find(&self, call: &ModuleCall<'_>, name: &str) -> Result<String> {
        const FIND: &str = r#"name=$1; shift; for folder; do [ ! -e "$folder/$name" ] || echo "$folder/$name"; done"#;
        if name.starts_with('/') {
            return Ok(name.into());
        }
        let folders = self.search_paths.clone().unwrap_or(SEARCH_PATHS.map(String::from).into());
        let found = Program::script(FIND).arg(name).args(&folders).text(call)?;
        let first = found.lines().next().filter(|_| !name.is_empty()).map(str::to_owned);
        Ok(first.ok_or_else(|| format!("Unable to find command {name:?} in search paths: {folders:?}"))?)
    }

    fn boot_mark(&self, call: &ModuleCall<'_>) -> Result<String> {
        run_line(call, self.boot_time_command.as_deref().unwrap_or("cat /proc/sys/kernel/random/boot_id"))
    }

    /// Each try has a new connection.
    fn await_success(&self, call: &ModuleCall<'_>, what: &str, attempt: &dyn Fn() -> Result<()>) -> Result<()> {
        let timeout = self.reboot_timeout.unwrap_or(600.0);
        let outcome = call.waiter().poll(timeout, 5.0, || {
            (call.host.connect)()?.hang_up();
            match runtime::with_time_limit(Some(seconds(timeout)), attempt) {
                Err(failure) if runtime::is_stopping() => Err(failure),
                outcome => Ok(outcome.map_err(|failure| failure.message)),
            }
        })?;
        Ok(outcome.map_err(|seen| format!("Timed out waiting for {what} (timeout={timeout}). Last seen: {seen}"))?)
    }
}

/// Gives the command's output if it has failed. A lost connection is what a restart looks like.
fn send(call: &ModuleCall<'_>, command: Command) -> Result<Option<Output>> {
    let started = Instant::now();
    match runtime::with_time_limit(Some(LONGEST_SILENCE), || call.host.run(command)) {
        Ok(output) if output.status == 0 || was_killed(&output) => Ok(None),
        Ok(output) => Ok(Some(output)),
        Err(failure) if failure.kind == FailureKind::Unreachable || started.elapsed() >= LONGEST_SILENCE => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// As by the shutdown itself.
fn was_killed(output: &Output) -> bool {
    output.status < 0 || output.status > 128
}

fn run_line(call: &ModuleCall<'_>, line: &str) -> Result<String> {
    let output = call.host.run(Command::shell(line))?;
    if output.status == 0 { Ok(output.stdout_text().trim().to_owned()) } else { Err(failure_of(&output)) }
}
