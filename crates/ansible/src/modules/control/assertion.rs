//! `assert`.

use rackwright_core::files;
use rackwright_core::value::{Gap, Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::{Effect, Failure, ModuleCall, Result};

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
    let result = verdict(call).map_err(Failure::aborting)?;
    if result.contains_key("assertion") {
        Err(Failure::with(Value::from(result.get("msg")), result))
    } else {
        Ok(result)
    }
}

/// What a dry run cannot know yet passes.
fn is_text_or_lines(message: &Value) -> bool {
    let is_text = |value: &Value| value.as_str().is_some() || value.as_gap().is_some();
    message.as_list().map_or(is_text(message), |lines| lines.iter().all(is_text))
}

fn verdict(call: &ModuleCall<'_>) -> Result<Map> {
    match call.arguments.get("that") {
        None => return Err("missing required arguments: that".into()),
        Some(Value::Null) => return Err("Empty conditional expressions are not allowed.".into()),
        Some(_) => {}
    }
    let assert: Assert = call.parse()?;
    let is_empty = |name: &&str| call.arguments.get(*name).is_some_and(Value::is_null);
    if let Some(name) = ["fail_msg", "msg", "success_msg"].into_iter().find(is_empty) {
        return Err(format!("`{name}` has no value").into());
    }
    let conditions = conditions_in(call, &assert.that);
    let (mut result, unused_message) = match first_false(call, &conditions)? {
        Some(condition) => {
            let message = message(call, &assert.fail_msg, "Assertion failed")?;
            (map! { "assertion" => condition, "evaluated_to" => false, "msg" => message }, &assert.success_msg)
        }
        None => {
            let message = message(call, &assert.success_msg, "All assertions passed")?;
            let mut result = map! { "changed" => false, "msg" => message };
            result.extend(assert.quiet.then(|| ("_quiet".into(), true.into())));
            (result, &assert.fail_msg)
        }
    };
    // Ansible renders both messages. Those of the built-in roles may name what exists only in their own case.
    let written_at = unused_message.as_ref().and_then(Value::position);
    if written_at.is_none_or(|position| !position.source.path.starts_with(files::BUILT_IN)) {
        message(call, unused_message, "")?;
    }
    if conditions.iter().any(|condition| template_of(condition).is_some()) && notes_deprecations(call)? {
        let why = "Conditionals should not be surrounded by templating delimiters such as {{ }} or {% %}.";
        result.set("deprecations", vec![map! { "msg" => why, "version" => "2.23" }]);
    }
    Ok(result)
}

fn first_false<'a>(call: &ModuleCall<'_>, conditions: &'a [Value]) -> Result<Option<&'a Value>> {
    for condition in conditions {
        match call.templar.condition(condition) {
            Ok(true) => {}
            Ok(false) => return Ok(Some(condition)),
            Err(Gap::Unknown(why)) => {
                let check = format!("the check `{}`, which waits on {why}", condition.to_string().trim());
                call.journal.report(Effect::Deferred(check));
            }
            Err(gap) => return Err(gap.into()),
        }
    }
    Ok(None)
}

fn message(call: &ModuleCall<'_>, given: &Option<Value>, default: &str) -> Result<Value> {
    let rendered = call.templar.render(&given.clone().into())?;
    if given.is_none() || rendered.is_omit() {
        return Ok(default.into());
    }
    if !is_text_or_lines(&rendered) {
        return Err(format!("a message must be text or a list of texts, not {rendered:?}").into());
    }
    Ok(rendered)
}

/// `that` may also be one template that gives the list of conditions.
fn conditions_in(call: &ModuleCall<'_>, that: &Value) -> Vec<Value> {
    let conditions = match template_of(that) {
        // A list that is named stays as it was written, so that a condition after a false one is never rendered.
        Some(expression) => match call.templar.variables.get(expression.trim()) {
            Some(list @ Value::List(_)) => list,
            _ => call.templar.render(that).unwrap_or_default(),
        },
        None => that.clone(),
    };
    conditions.as_list().map_or_else(|| vec![that.clone()], <[Value]>::to_vec)
}

/// What stands between the braces, if they stand around the whole text.
fn template_of(condition: &Value) -> Option<&str> {
    condition.as_str()?.trim().strip_prefix("{{")?.strip_suffix("}}")
}

fn notes_deprecations(call: &ModuleCall<'_>) -> Result<bool> {
    let of_host = call.templar.variable("ansible_deprecation_warnings")?;
    let setting = of_host.as_ref().or(call.templar.surroundings.settings.get("DEPRECATION_WARNINGS"));
    Ok(setting.and_then(Value::to_bool) == Some(true))
}
