//! Telling the user something, failing, pausing.

use std::io::IsTerminal;

use rackwright_clients::cache;
use rackwright_core::value::{Gap, Map, Value, map};
use rackwright_core::{runtime, status_line};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::resource::yes;
use crate::modules::{Failure, Mode, ModuleCall, Result};

/// Prints a message or the value of an expression.
#[derive(Deserialize, JsonSchema)]
pub struct Debug {
    #[serde(rename = "msg")]
    _message: Option<Value>,
    /// An expression, without braces.
    var: Option<Value>,
    /// Print only with at least this many `-v`.
    #[serde(default)]
    verbosity: i64,
}

pub fn debug(call: &ModuleCall<'_>) -> Result<Map> {
    let debug: Debug = call.parse()?;
    if call.arguments.contains_key("var") && call.arguments.contains_key("msg") {
        return Err("parameters are mutually exclusive: msg|var".into());
    }
    if debug.verbosity > call.verbosity.into() {
        return Ok(map! { "skipped" => true, "skipped_reason" => "Verbosity threshold not met." });
    }
    let Some(expression) = debug.var.filter(Value::truthy) else {
        let message = call.arguments.get("msg").cloned().unwrap_or("Hello world!".into());
        return Ok(map! { "msg" => message });
    };
    let Some(source) = expression.as_str() else {
        return Err(format!("`var`: a {} is not a string and conversion is not allowed", expression.type_name()).into());
    };
    if expression.position().is_none() {
        return Err("`var` is an untrusted template or expression: it comes from data, or was put together".into());
    }
    let value = match call.templar.expression(source) {
        Err(Gap::Undefined(why)) => {
            call.journal.warn(format!("`var` has no value: {why}"));
            format!("<< error 1 - {why} >>").into()
        }
        Err(Gap::Omit) => {
            call.journal.warn("the value of `var` could not be omitted, so a placeholder stands for it");
            "<<Omit>>".into()
        }
        value => value?,
    };
    Ok(map! { expression => value })
}

/// Fails the task.
#[derive(Deserialize, JsonSchema)]
pub struct Fail {
    #[serde(rename = "msg")]
    _message: Option<Value>,
}

pub fn fail(call: &ModuleCall<'_>) -> Result<Map> {
    let message = call.arguments.get("msg").cloned().unwrap_or("Failed as requested from task".into());
    Err(Failure::with(&message, map! { "msg" => &message }))
}

/// Waits for a time, or for a line from the terminal.
#[derive(Deserialize, JsonSchema)]
pub struct Pause {
    /// A fraction is dropped.
    minutes: Option<f64>,
    /// A fraction is dropped. The shortest pause is a second.
    seconds: Option<f64>,
    prompt: Option<String>,
    /// Show what is typed.
    #[serde(default = "yes")]
    echo: bool,
}

impl Pause {
    /// In seconds. `None`: until a line is typed.
    fn length(&self, call: &ModuleCall<'_>) -> Result<Option<f64>> {
        for name in ["minutes", "seconds"] {
            let text = call.arguments.get(name).and_then(Value::as_str);
            if let Some(text) = text.filter(|text| text.trim().parse::<i64>().is_err()) {
                return Err(format!("`{name}` is the text {text:?}, which is no whole number").into());
            }
        }
        let seconds = match (self.minutes, self.seconds) {
            (Some(_), Some(_)) => return Err("parameters are mutually exclusive: minutes|seconds".into()),
            (Some(minutes), None) => minutes.trunc() * 60.0,
            (None, Some(seconds)) => seconds.trunc(),
            (None, None) => return Ok(None),
        };
        Ok(Some(seconds.max(1.0)))
    }
}

pub fn pause(call: &ModuleCall<'_>) -> Result<Map> {
    let pause: Pause = call.parse()?;
    let length = pause.length(call)?;
    let start = jiff::Zoned::now();
    let mut typed = String::new();
    match length {
        Some(_) if call.mode == Mode::Plan => {}
        None if call.mode == Mode::Plan => return Err(Gap::Unknown("an answer at the prompt".into()).into()),
        Some(seconds) => runtime::sleep(runtime::seconds(seconds))?,
        None if !std::io::stdin().is_terminal() => {
            call.journal.warn("Not waiting for response to prompt as stdin is not interactive")
        }
        None => {
            let prompt =
                format!("{}: ", pause.prompt.as_deref().unwrap_or("Press enter to continue, Ctrl+C to interrupt"));
            let answer = runtime::handle().spawn_blocking(move || ask(&prompt, pause.echo));
            typed = runtime::wait(answer)?.map_err(std::io::Error::other)??;
        }
    }
    cache::outdate_reads();
    let stop = jiff::Zoned::now();
    let seconds = stop.duration_since(&start).as_secs_f64();
    let (amount, unit) = if pause.seconds.is_some() { (seconds, "seconds") } else { (seconds / 60.0, "minutes") };
    let rounded = Value::from((amount * 100.0).round() / 100.0);
    let stamp = |time: &jiff::Zoned| time.strftime("%F %T%.6f").to_string();
    Ok(map! {
        "start" => stamp(&start),
        "stop" => stamp(&stop),
        "delta" => seconds as u64,
        "rc" => 0,
        "stderr" => "",
        "stdout" => format!("Paused for {rounded} {unit}"),
        "echo" => pause.echo,
        "user_input" => typed,
    })
}

pub fn ask(prompt: &str, echo: bool) -> std::io::Result<String> {
    let _terminal = status_line::clear();
    if !echo {
        return rpassword::prompt_password(prompt);
    }
    eprint!("{prompt}");
    std::io::stdin().lines().next().unwrap_or(Ok(String::new()))
}
