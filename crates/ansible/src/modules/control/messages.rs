//! Telling the user something, checking something, pausing.

use std::io::IsTerminal;

use rackwright_clients::cache;
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::resource::yes;
use crate::modules::{Effect, Failure, Mode, ModuleCall, Result};

/// Prints a message or the value of an expression.
#[derive(Deserialize, JsonSchema)]
pub struct Debug {
    msg: Option<Value>,
    /// An expression, without braces.
    var: Option<Value>,
    /// Print only with at least this many `-v`.
    #[serde(default)]
    verbosity: u8,
}

pub fn debug(call: &ModuleCall<'_>) -> Result<Map> {
    let debug: Debug = call.parse()?;
    if debug.var.is_some() && debug.msg.is_some() {
        return Err("give `msg` or `var`, not both".into());
    }
    if debug.verbosity > call.verbosity {
        return Ok(map! { "skipped" => true, "skipped_reason" => "Verbosity threshold not met." });
    }
    let Some(expression) = debug.var else {
        let message = call.arguments.get("msg").cloned().unwrap_or("Hello world!".into());
        return Ok(map! { "msg" => message });
    };
    let is_authored = call.written.get("var").and_then(Value::position).is_some();
    if !is_authored {
        return Err("`var` cannot come from data".into());
    }
    match call.templar.expression(&expression.to_string()) {
        Err(Gap::Undefined(why)) => Ok(map! { expression => format!("<< error 1 - {why} >>") }),
        value => Ok(map! { expression => value? }),
    }
}

/// Fails unless every condition holds.
#[derive(Deserialize, JsonSchema)]
pub struct Assert {
    /// One condition or a list.
    that: Value,
    #[serde(alias = "msg")]
    fail_msg: Option<Value>,
    success_msg: Option<Value>,
    /// Print nothing on success.
    #[serde(default)]
    quiet: bool,
}

pub fn assert(call: &ModuleCall<'_>) -> Result<Map> {
    let assert: Assert = call.parse()?;
    let message = |given: &Option<Value>, default: &str| match given {
        Some(given) => call.templar.render(given),
        None => Ok(default.into()),
    };
    for condition in conditions_in(call, &assert.that)? {
        match call.templar.condition(&condition) {
            Ok(true) => {}
            Ok(false) => {
                let message = message(&assert.fail_msg, "Assertion failed")?;
                let result = map! { "assertion" => condition, "evaluated_to" => false, "msg" => &message };
                return Err(Failure::with(&message, result));
            }
            Err(Gap::Unknown(why)) => {
                let check = format!("the check `{}`, which waits on {why}", condition.to_string().trim());
                call.journal.report(Effect::Deferred(check));
            }
            Err(gap) => return Err(gap.into()),
        }
    }
    let mut result = map! { "changed" => false, "msg" => message(&assert.success_msg, "All assertions passed")? };
    if assert.quiet {
        result.set("_quiet", true);
    }
    Ok(result)
}

/// `that` may also be one template that gives the list of conditions.
fn conditions_in(call: &ModuleCall<'_>, that: &Value) -> Result<Vec<Value>> {
    let is_one_template = that.as_str().is_some_and(|that| that.trim().starts_with("{{"));
    if is_one_template && let Some(conditions) = call.templar.render(that)?.as_list() {
        return Ok(conditions.to_vec());
    }
    Ok(that.listed())
}

/// Fails the task.
#[derive(Deserialize, JsonSchema)]
pub struct Fail {
    msg: Option<Value>,
}

pub fn fail(call: &ModuleCall<'_>) -> Result<Map> {
    let message = call.parse::<Fail>()?.msg.unwrap_or("Failed as requested from task".into());
    Err(Failure::with(&message, map! { "msg" => &message }))
}

/// Waits for a time, or for a line from the terminal.
#[derive(Deserialize, JsonSchema)]
pub struct Pause {
    minutes: Option<f64>,
    seconds: Option<f64>,
    prompt: Option<String>,
    /// Show what is typed.
    #[serde(default = "yes")]
    echo: bool,
}

pub fn pause(call: &ModuleCall<'_>) -> Result<Map> {
    let pause: Pause = call.parse()?;
    let start = jiff::Zoned::now();
    let mut typed = String::new();
    match pause.seconds.or(pause.minutes.map(|minutes| minutes * 60.0)) {
        Some(_) if call.mode == Mode::Plan => {}
        None if call.mode == Mode::Plan => return Err(Gap::Unknown("an answer at the prompt".into()).into()),
        Some(seconds) => runtime::sleep(runtime::seconds(seconds.max(1.0)))?,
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
    let stamp = |time: &jiff::Zoned| time.strftime("%F %T%.6f").to_string();
    Ok(map! {
        "start" => stamp(&start),
        "stop" => stamp(&stop),
        "delta" => seconds as u64,
        "rc" => 0,
        "stderr" => "",
        "stdout" => format!("Paused for {seconds:.2} seconds"),
        "echo" => pause.echo,
        "user_input" => typed,
    })
}

pub fn ask(prompt: &str, echo: bool) -> std::io::Result<String> {
    if !echo {
        return rpassword::prompt_password(prompt);
    }
    eprint!("{prompt}");
    std::io::stdin().lines().next().unwrap_or(Ok(String::new()))
}
