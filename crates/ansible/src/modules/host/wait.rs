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
    let (started, timeout, host) =
        (Instant::now(), wait.timeout.unwrap_or(300.0), wait.host.as_deref().unwrap_or("127.0.0.1"));
    let pattern = wait.search_regex.as_deref().map(|pattern| Pattern::with_flags(pattern, "m")).transpose()?;
    let what = match (wait.port, &wait.path) {
        (Some(_), Some(_)) => return Err("give `port` or `path`, not both".into()),
        (Some(_), None) if pattern.is_some() => return Err("`search_regex` is supported with `path` only".into()),
        (Some(port), None) => Some(format!("{host}:{port}")),
        (None, path) => path.clone(),
    };
    runtime::sleep(seconds(if call.mode == Mode::Plan {
        0.0
    } else if what.is_some() {
        wait.delay
    } else {
        wait.delay + timeout
    }))?;
    let mut groups = Vec::new();
    let mut is_there = || -> Result<bool> {
        let filesystem = Filesystem::new(call);
        match (wait.port, wait.path.as_deref().map(|path| filesystem.expand(path)).transpose()?, &pattern) {
            (Some(port), ..) => {
                Ok((call.host.connect)()?.reaches(host, port, seconds(wait.connect_timeout.unwrap_or(5.0)))?)
            }
            (_, Some(path), Some(pattern)) => {
                let text = String::from_utf8_lossy(&filesystem.read(&path)?.unwrap_or_default()).into_owned();
                let found = pattern.search(&text)?;
                groups = found
                    .iter()
                    .flat_map(|found| found.iter().skip(1))
                    .map(|group| Value::from(group.map(|group| group.as_str())))
                    .collect();
                Ok(found.is_some())
            }
            (_, path, _) => Ok(filesystem.look(&path.unwrap_or_default())?.is_some()),
        }
    };
    if let Some(what) = what {
        let wanted = matches!(wait.state, State::Started | State::Present);
        let outcome = call.waiter().poll(timeout - wait.delay, wait.sleep.unwrap_or(1.0), || {
            Ok(if is_there()? == wanted {
                Ok(())
            } else {
                Err(format!("{what} is {}there", if wanted { "not " } else { "still " }))
            })
        })?;
        call.waiter().waited(&what, timeout, outcome).map_err(|failure| {
            Failure::with(wait.msg.unwrap_or(failure.message), map! { "elapsed" => started.elapsed().as_secs() })
        })?;
    }
    let state = format!("{:?}", wait.state).to_lowercase();
    Ok(
        map! { "state" => state, "port" => wait.port, "path" => wait.path, "search_regex" => wait.search_regex, "match_groups" => groups, "elapsed" => started.elapsed().as_secs() },
    )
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
    let (started, timeout) = (Instant::now(), wait.timeout.unwrap_or(600.0));
    runtime::sleep(seconds(if call.mode == Mode::Apply { wait.delay } else { 0.0 }))?;
    let outcome = call.waiter().poll(timeout, wait.sleep.unwrap_or(1.0), || {
        let attempt = || Ok::<_, Failure>((call.host.connect)()?.run_raw("echo pong", &[])?);
        Ok(match runtime::with_time_limit(Some(seconds(wait.connect_timeout.unwrap_or(5.0))), attempt) {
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
    match call.parse::<Ping>()?.data.as_deref().unwrap_or("pong") {
        "crash" => Err("boom".into()),
        data => Ok(map! { "ping" => call.host.script(Command::script(r#"printf %s "$1""#, &[data]))?.stdout_text() }),
    }
}
