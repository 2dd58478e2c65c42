//! Checks variables against a role's argument specification.

use rackwright_core::value::{Map, Value, coerce, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::{Failure, ModuleCall, Result};

/// Checks variables against an argument specification. It converts nothing and sets no defaults.
#[derive(Deserialize, JsonSchema)]
pub struct Validate {
    argument_spec: Value,
    /// Values to check instead of the variables of these names.
    provided_arguments: Option<Value>,
    validate_args_context: Option<Value>,
}

pub fn validate(call: &ModuleCall<'_>) -> Result<Map> {
    let validate: Validate = call.parse()?;
    let specification = if validate.argument_spec.as_str().is_some() {
        call.templar.render(&validate.argument_spec)?
    } else {
        validate.argument_spec
    };
    let options = specification.as_map().ok_or("`argument_spec` must be a map")?;
    let mut given = Map::new();
    for name in options.keys() {
        if let Some(value) = call.templar.variable(&name.to_string())? {
            given.insert(name.clone(), value);
        }
    }
    if let Some(provided) = validate.provided_arguments.as_ref().and_then(Value::as_map) {
        given.extend(provided.clone());
    }
    let mut errors = Vec::new();
    check_options(options, &given, "", &mut errors);
    let context = Value::from(validate.validate_args_context);
    if errors.is_empty() {
        return Ok(map! { "msg" => "The arg spec validation passed", "validate_args_context" => context });
    }
    let message = format!("Validation of arguments failed:\n{}", errors.join("\n"));
    Err(Failure::with(message, map! { "argument_errors" => errors, "validate_args_context" => context }))
}

/// `within` ends each message, and tells which option these are the options of.
fn check_options(options: &Map, given: &Map, within: &str, errors: &mut Vec<String>) {
    let names_of = |name: &Value, option: &Value| [vec![name.clone()], option["aliases"].listed()].concat();
    let value_of = |name: &Value, option: &Value| names_of(name, option).iter().find_map(|name| given.get(name));
    let missing: Vec<_> = options
        .iter()
        .filter(|(name, option)| option["required"].truthy() && value_of(name, option).is_none())
        .map(|(name, _)| name.to_string())
        .collect();
    if !missing.is_empty() {
        errors.push(format!("missing required arguments: {}{within}", missing.join(", ")));
    }
    for given_name in given.keys() {
        if !options.iter().any(|(name, option)| names_of(name, option).contains(given_name)) {
            errors.push(format!("{given_name} is not a supported parameter{within}"));
        }
    }
    for (name, option) in options {
        let Some(value) = value_of(name, option) else { continue };
        let is_left_out = value.is_null() && !option["required"].truthy();
        if value.as_gap().is_none() && !is_left_out {
            check_value(name, option, value, within, errors);
        }
    }
}

fn check_value(name: &Value, option: &Value, value: &Value, within: &str, errors: &mut Vec<String>) {
    let kind = option["type"].as_str().unwrap_or("str");
    let member_kind = if kind == "list" { option["elements"].as_str().unwrap_or("raw") } else { kind };
    let Some(members) = converted_members(value, kind, member_kind) else {
        errors.push(format!(
            "argument '{name}' is of type {}{within} and we were unable to convert to {kind}: {value:?}",
            value.type_name()
        ));
        return;
    };
    for member in members {
        let is_choice = |choice: &Value| *choice == member || converted(choice, member_kind).as_ref() == Some(&member);
        if let Some(choices) = option["choices"].as_list()
            && !choices.iter().any(is_choice)
        {
            let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
            errors.push(format!("value of {name} must be one of: {}, got: {member}{within}", choices.join(", ")));
        }
        if let Some(inner_options) = option["options"].as_map()
            && let Some(inner_given) = member.as_map()
        {
            check_options(inner_options, inner_given, &format!(" found in {name}"), errors);
        }
    }
}

/// The known members of a list, or any other value as the only member. `None` if one does not convert.
fn converted_members(value: &Value, kind: &str, member_kind: &str) -> Option<Vec<Value>> {
    let members: Vec<Value> = if kind == "list" { coerce::from_value(value).ok()? } else { vec![value.clone()] };
    let known = members.iter().filter(|member| member.as_gap().is_none());
    known.map(|member| converted(member, member_kind)).collect()
}

fn converted(value: &Value, kind: &str) -> Option<Value> {
    match kind {
        "int" => coerce::to_int(value).map(Value::from),
        "float" => coerce::to_float(value).map(Value::from),
        "bool" => value.to_bool().map(Value::from),
        "dict" => coerce::to_map(value).map(Value::from),
        "str" | "path" if value.is_null() => Some("".into()),
        "str" | "path" => Some(value.to_string().into()),
        _ => Some(value.clone()),
    }
}
