//! Waiting for a port, a file or the host itself.

use std::time::Instant;

use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::Filesystem;
use crate::connection::Command;
use crate::modules::{Failure, Mode, ModuleCall, Result};
use crate::template::regex::Pattern;

/// Waits for a port to open or close, or for a file to appear, go or hold a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct WaitFor {
    /// Default 127.0.0.1.
    host: Option<String>,
    port: Option<u16>,
    path: Option<String>,
    /// A pattern that the file must hold.
    search_regex: Option<String>,
    #[serde(default)]
    state: State,
    /// Seconds. Default 300.
    timeout: Option<f64>,
    connect_timeout: Option<f64>,
    /// Seconds before the first look.
    #[serde(default)]
    delay: f64,
    /// Seconds between looks. Default 1.
    sleep: Option<f64>,
    /// The message to fail with.
    msg: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Started,
    Present,
    Stopped,
    Absent,
}

pub fn wait_for(call: &ModuleCall<'_>) -> Result<Map> {
    let wait: WaitFor = call.parse()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "remote module (wait_for) does not support check mode" });
    }
    let started = Instant::now();
    let timeout = wait.timeout.unwrap_or(300.0);
    let pattern = wait.search_regex.as_deref().map(|pattern| Pattern::with_flags(pattern, "m")).transpose()?;
    let what = match (wait.port, &wait.path) {
        (Some(_), Some(_)) => return Err("give `port` or `path`, not both".into()),
        (Some(_), None) if pattern.is_some() => return Err("`search_regex` is supported with `path` only".into()),
        (Some(port), None) => Some(format!("{}:{port}", wait.host())),
        (None, path) => path.clone(),
    };
    // With nothing to wait for, the task is a pause.
    let pause = if what.is_some() { wait.delay } else { wait.delay + timeout };
    runtime::sleep(seconds(if call.mode == Mode::Plan { 0.0 } else { pause }))?;
    let mut groups = Vec::new();
    if let Some(what) = what {
        let should_be_there = matches!(wait.state, State::Started | State::Present);
        let outcome = call.waiter().poll(timeout - wait.delay, wait.sleep.unwrap_or(1.0), || {
            let found = wait.look(call, pattern.as_ref())?;
            let is_there = found.is_some();
            groups = found.unwrap_or_default();
            if is_there == should_be_there {
                return Ok(Ok(()));
            }
            Ok(Err(format!("{what} is {}there", if is_there { "still " } else { "not " })))
        })?;
        call.waiter().waited(&what, timeout, outcome).map_err(|failure| {
            Failure::with(wait.msg.unwrap_or(failure.message), map! { "elapsed" => started.elapsed().as_secs() })
        })?;
    }
    Ok(map! {
        "state" => format!("{:?}", wait.state).to_lowercase(),
        "port" => wait.port,
        "path" => wait.path,
        "search_regex" => wait.search_regex,
        "match_groups" => groups,
        "elapsed" => started.elapsed().as_secs(),
    })
}

impl WaitFor {
    fn host(&self) -> &str {
        self.host.as_deref().unwrap_or("127.0.0.1")
    }

    /// `None` if the port, file or pattern is not there. Else the pattern's groups, if there are any.
    fn look(&self, call: &ModuleCall<'_>, pattern: Option<&Pattern>) -> Result<Option<Vec<Value>>> {
        if let Some(port) = self.port {
            let patience = seconds(self.connect_timeout.unwrap_or(5.0));
            let is_open = (call.host.connect)()?.reaches(self.host(), port, patience)?;
            return Ok(is_open.then(Vec::new));
        }
        let filesystem = Filesystem::new(call);
        let path = filesystem.expand(self.path.as_deref().unwrap_or_default())?;
        let Some(pattern) = pattern else { return Ok(filesystem.look(&path)?.map(|_| Vec::new())) };
        let content = filesystem.read(&path)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&content);
        let Some(found) = pattern.search(&text)? else { return Ok(None) };
        let groups = found.iter().skip(1).map(|group| Value::from(group.map(|group| group.as_str())));
        Ok(Some(groups.collect()))
    }
}

/// Waits until the host can be reached.
#[derive(Deserialize, JsonSchema)]
pub struct WaitForConnection {
    /// Seconds. Default 600.
    timeout: Option<f64>,
    /// Seconds for each try. Default 5.
    connect_timeout: Option<f64>,
    #[serde(default)]
    delay: f64,
    /// Seconds between tries. Default 1.
    sleep: Option<f64>,
}

pub fn wait_for_connection(call: &ModuleCall<'_>) -> Result<Map> {
    let wait: WaitForConnection = call.parse()?;
    let started = Instant::now();
    let timeout = wait.timeout.unwrap_or(600.0);
    let patience = seconds(wait.connect_timeout.unwrap_or(5.0));
    runtime::sleep(seconds(if call.mode == Mode::Apply { wait.delay } else { 0.0 }))?;
    let outcome = call.waiter().poll(timeout, wait.sleep.unwrap_or(1.0), || {
        let attempt = || Ok::<_, Failure>((call.host.connect)()?.run_raw("echo pong", &[])?);
        Ok(match runtime::with_time_limit(Some(patience), attempt) {
            Ok(output) if output.status == 0 => Ok(()),
            Ok(output) => Err(output.stderr_text()),
            Err(failure) => Err(failure.message),
        })
    })?;
    call.waiter().waited(&format!("a connection to {}", call.host.name), timeout, outcome)?;
    Ok(map! { "elapsed" => started.elapsed().as_secs() })
}

/// Checks that commands can be run on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Ping {
    /// What to answer. Default `pong`.
    data: Option<String>,
}

pub fn ping(call: &ModuleCall<'_>) -> Result<Map> {
    let ping: Ping = call.parse()?;
    let data = ping.data.as_deref().unwrap_or("pong");
    // Ansible's way to test a failing module.
    if data == "crash" {
        return Err("boom".into());
    }
    let echo = call.host.script(Command::script(r#"printf %s "$1""#, &[data]))?;
    Ok(map! { "ping" => echo.stdout_text() })
}
