//! Waiting for a port or a file.

use std::time::{Duration, Instant};

use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filesystem::{Detail, Filesystem};
use super::sockets::{TcpState, count_connections};
use crate::connection::Knock;
use crate::modules::resource::number;
use crate::modules::{Failure, Mode, ModuleCall, Result};
use crate::template::regex::Pattern;

/// Waits for a port to open, close or drain, or for a file to appear, go or hold a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct WaitFor {
    #[serde(default = "loopback")]
    host: String,
    port: Option<u16>,
    path: Option<String>,
    /// A pattern that the file must hold, or the server must say.
    search_regex: Option<String>,
    #[serde(default)]
    state: State,
    /// With `drained`: the connections that count.
    #[serde(default = "TcpState::active")]
    active_connection_states: Vec<TcpState>,
    /// With `drained`: peers that do not count.
    exclude_hosts: Option<Vec<String>>,
    /// Seconds.
    #[serde(default = "number::<300>")]
    timeout: f64,
    #[serde(default = "number::<5>")]
    connect_timeout: f64,
    /// Seconds before the first look.
    #[serde(default)]
    delay: f64,
    /// Seconds between looks.
    #[serde(default = "number::<1>")]
    sleep: f64,
    /// The message to fail with.
    msg: Option<String>,
}

fn loopback() -> String {
    "127.0.0.1".into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Started,
    Present,
    Stopped,
    Absent,
    Drained,
}

/// The groups of `search_regex` in a file.
#[derive(Default)]
struct Groups {
    by_number: Vec<Value>,
    by_name: Map,
}

pub fn wait_for(call: &ModuleCall<'_>) -> Result<Map> {
    let mut wait: WaitFor = call.parse()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "remote module (wait_for) does not support check mode" });
    }
    let filesystem = Filesystem::with_detail(call, Detail::Attributes);
    wait.port = wait.port.filter(|port| *port != 0);
    wait.path = wait.path.filter(|path| !path.is_empty()).map(|path| filesystem.expand(&path)).transpose()?;
    wait.check()?;
    let pattern = wait.search_regex.as_deref().map(|pattern| Pattern::with_flags(pattern, "m")).transpose()?;
    let started = Instant::now();
    let what = wait.port.map(|port| format!("{}:{port}", wait.host)).or(wait.path.clone());
    // With nothing to wait for, the task is a pause.
    let pause = if what.is_some() { wait.delay } else { wait.delay + wait.timeout };
    runtime::sleep(seconds(if call.mode == Mode::Plan { 0.0 } else { pause }))?;
    let mut groups = Groups::default();
    if let Some(what) = what {
        let should_be_there = matches!(wait.state, State::Started | State::Present);
        let pattern = pattern.as_ref().filter(|_| should_be_there);
        let outcome = call.waiter().poll(wait.timeout - wait.delay, wait.sleep, || {
            let found = wait.look(call, pattern, seconds(wait.timeout).saturating_sub(started.elapsed()))?;
            Ok(match (found, should_be_there) {
                (Some(_), false) => Err(format!("{what} is still there")),
                (None, true) => Err(format!("{what} is not there")),
                (found, _) => Ok(found.unwrap_or_default()),
            })
        })?;
        let too_late = |_| Failure::with(wait.complaint(&what), map! { "elapsed" => started.elapsed().as_secs() });
        groups = call.waiter().waited(&what, wait.timeout, outcome).map_err(too_late)?.unwrap_or_default();
    }
    let mut result = map! {
        "state" => format!("{:?}", wait.state).to_lowercase(),
        "port" => wait.port,
        "path" => wait.path.as_ref(),
        "search_regex" => wait.search_regex,
        "match_groups" => groups.by_number,
        "match_groupdict" => groups.by_name,
        "elapsed" => started.elapsed().as_secs(),
    };
    if let Some(path) = &wait.path
        && filesystem.look_through_link(path)?.is_some()
    {
        result.extend(filesystem.look(path)?.map(|entry| entry.summary()).unwrap_or_default());
    }
    Ok(result)
}

impl WaitFor {
    fn check(&self) -> Result<()> {
        let fault = match (self.port, &self.path, self.state) {
            (Some(_), Some(_), _) => "port and path parameter can not both be passed to wait_for",
            (_, Some(_), State::Stopped) => "state=stopped should only be used for checking a port",
            (None, _, State::Drained) => "state=drained should only be used for checking a port",
            (_, _, state) if self.exclude_hosts.is_some() && state != State::Drained => {
                "exclude_hosts should only be with state=drained"
            }
            _ => return Ok(()),
        };
        Err(Failure::with(fault, map! { "elapsed" => 0 }))
    }

    fn complaint(&self, what: &str) -> String {
        let awaited = match (self.state, &self.search_regex, self.port) {
            (State::Drained, ..) => format!("{what} to drain"),
            (State::Stopped | State::Absent, _, Some(_)) => format!("{what} to stop."),
            (State::Stopped | State::Absent, _, None) => format!("{what} to be absent."),
            (_, Some(pattern), _) => format!("search string {pattern} in {what}"),
            (_, None, Some(_)) => what.to_owned(),
            (_, None, None) => format!("file {what}"),
        };
        self.msg.clone().unwrap_or(format!("Timeout when waiting for {awaited}"))
    }

    /// `None` if the port, its connections, the file or the pattern is not there.
    fn look(&self, call: &ModuleCall<'_>, pattern: Option<&Pattern>, time_left: Duration) -> Result<Option<Groups>> {
        let Some(port) = self.port else { return self.look_at_file(call, pattern) };
        if self.state == State::Drained {
            let excluded = self.exclude_hosts.as_deref().unwrap_or_default();
            let count = count_connections(call, &self.host, port, &self.active_connection_states, excluded)?;
            return Ok((count > 0).then(Groups::default));
        }
        let accepts = |heard: &[u8]| {
            pattern.is_none_or(|pattern| pattern.is_found_in(&String::from_utf8_lossy(heard)) == Ok(true))
        };
        let timeout = seconds(self.connect_timeout);
        let time_to_listen = if call.mode == Mode::Apply { time_left } else { timeout };
        let knock = Knock { host: &self.host, port, timeout, accepts: &accepts, time_to_listen };
        Ok((call.host.connect)()?.reaches(&knock)?.then(Groups::default))
    }

    fn look_at_file(&self, call: &ModuleCall<'_>, pattern: Option<&Pattern>) -> Result<Option<Groups>> {
        let filesystem = Filesystem::new(call);
        let path = self.path.as_deref().unwrap_or_default();
        let Some(pattern) = pattern else { return Ok(filesystem.look_through_link(path)?.map(|_| Groups::default())) };
        let Some(content) = filesystem.read(path)? else { return Ok(None) };
        let text = String::from_utf8_lossy(&content);
        let Some(found) = pattern.search(&text)? else { return Ok(None) };
        let by_number = found.iter().skip(1).map(|group| Value::from(group.map(|group| group.as_str()))).collect();
        let named = |name: &str| (Value::from(name), Value::from(found.name(name).map(|group| group.as_str())));
        Ok(Some(Groups { by_number, by_name: pattern.group_names().map(named).collect() }))
    }
}
