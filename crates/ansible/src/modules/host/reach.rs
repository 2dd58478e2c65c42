//! Whether the host can be reached.

use std::time::Instant;

use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Command;
use crate::modules::resource::number;
use crate::modules::{Failure, Mode, ModuleCall, Result};

/// Waits until the host can be reached.
#[derive(Deserialize, JsonSchema)]
pub struct WaitForConnection {
    /// Seconds.
    #[serde(default = "number::<600>")]
    timeout: f64,
    /// Seconds for each try.
    #[serde(default = "number::<5>")]
    connect_timeout: f64,
    #[serde(default)]
    delay: f64,
    /// Seconds between tries.
    #[serde(default = "number::<1>")]
    sleep: f64,
}

pub fn wait_for_connection(call: &ModuleCall<'_>) -> Result<Map> {
    let wait: WaitForConnection = call.parse()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true });
    }
    let started = Instant::now();
    let timeout = wait.timeout;
    let patience = seconds(wait.connect_timeout);
    runtime::sleep(seconds(if call.mode == Mode::Apply { wait.delay } else { 0.0 }))?;
    let outcome = call.waiter().poll(timeout, wait.sleep, || {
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
    /// What to answer.
    #[serde(default = "pong")]
    data: String,
}

fn pong() -> String {
    "pong".into()
}

pub fn ping(call: &ModuleCall<'_>) -> Result<Map> {
    let ping: Ping = call.parse()?;
    let data = ping.data.as_str();
    // Ansible's way to test a failing module.
    if data == "crash" {
        return Err("Task failed: Module failed: boom".into());
    }
    let echo = call.host.script(Command::script(r#"printf %s "$1""#, &[data]))?;
    Ok(map! { "ping" => echo.stdout_text() })
}
