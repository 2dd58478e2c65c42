//! Checks variables against a role's argument specification.

mod conversion;

use std::collections::BTreeSet;

use conversion::{converted, is_among, why_not};
use rackwright_core::value::{Map, Value, map};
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
    let specification = validate.argument_spec;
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
    check_options(options, &given, &[], &mut errors);
    let context = validate.validate_args_context.unwrap_or(Map::new().into());
    if errors.is_empty() {
        return Ok(map! { "msg" => "The arg spec validation passed", "validate_args_context" => context });
    }
    let message = format!("Validation of arguments failed:\n{}", errors.join("\n"));
    let result = map! {
        "argument_errors" => errors,
        "argument_spec_data" => &specification,
        "validate_args_context" => context,
    };
    Err(Failure::with(message, result))
}

/// `within` names the options, outermost first, whose options these are. The messages are Ansible's, which roles test.
fn check_options(options: &Map, given: &Map, within: &[String], errors: &mut Vec<String>) {
    let names_of = |name: &Value, option: &Value| [vec![name.clone()], option["aliases"].listed()].concat();
    let value_of = |name: &Value, option: &Value| names_of(name, option).iter().find_map(|name| given.get(name));
    let missing =
        options.iter().filter(|(name, option)| option["required"].truthy() && value_of(name, option).is_none());
    if let Some(missing) = sorted_names(missing.map(|(name, _)| name.to_string())) {
        errors.push(format!("missing required arguments: {missing}{}", found_in(within)));
    }
    for (name, option) in options {
        let default = &option["default"];
        if option["required"].truthy() && !default.is_null() {
            errors.push(format!("internal error: required and default are mutually exclusive for {name}"));
        }
        let value = value_of(name, option).unwrap_or(default);
        if value.is_null() && option["apply_defaults"].truthy() {
            check_inner_options(name, option, &Map::new(), within, errors);
        }
        let is_null_checked = value_of(name, option).is_some() && (option["required"].truthy() || !default.is_null());
        if value.as_gap().is_none() && (is_null_checked || !value.is_null()) {
            check_value(name, option, value, within, errors);
        }
    }
    let is_stray = |stray: &&Value| !options.iter().any(|(name, option)| names_of(name, option).contains(stray));
    let strays = given.keys().filter(is_stray).map(|name| [within, &[name.to_string()]].concat().join("."));
    if let Some(strays) = sorted_names(strays) {
        let known = sorted_names(options.keys().map(Value::to_string)).unwrap_or_default();
        errors.push(format!("{strays}. Supported parameters include: {known}."));
    }
}

/// `None` if there are none.
fn sorted_names(names: impl Iterator<Item = String>) -> Option<String> {
    let sorted = Vec::from_iter(BTreeSet::from_iter(names));
    (!sorted.is_empty()).then(|| sorted.join(", "))
}

fn found_in(within: &[String]) -> String {
    if within.is_empty() { String::new() } else { format!(" found in {}", within.join(" -> ")) }
}

fn check_value(name: &Value, option: &Value, value: &Value, within: &[String], errors: &mut Vec<String>) {
    let place = found_in(within);
    let members = match converted_members(option, value) {
        Ok(members) => members,
        Err((stray, kind)) => {
            let start = format!("argument '{name}' is of type {}{place}", stray.type_name());
            return errors.push(format!("{start} and we were unable to convert to {kind}: {}", why_not(&stray, kind)));
        }
    };
    for member in members {
        if let Some(choices) = option["choices"].as_list()
            && !is_among(&member, choices)
        {
            let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
            errors.push(format!("value of {name} must be one of: {}, got: {member}{place}", choices.join(", ")));
        }
        if let Some(inner_given) = member.as_map() {
            check_inner_options(name, option, inner_given, within, errors);
        }
    }
}

fn check_inner_options(name: &Value, option: &Value, given: &Map, within: &[String], errors: &mut Vec<String>) {
    let holds_dicts = [&option["type"], &option["elements"]].iter().any(|kind| kind.as_str() == Some("dict"));
    if let Some(inner_options) = option["options"].as_map().filter(|_| holds_dicts) {
        let within = [within, &[name.to_string()]].concat();
        check_options(inner_options, given, &within, errors);
        check_combinations(option, given, &found_in(&within), errors);
    }
}

/// The rules of an option on which of its own options go together.
fn check_combinations(option: &Value, given: &Map, place: &str, errors: &mut Vec<String>) {
    let count = |names: &Value| names.listed().iter().filter(|name| given.contains_key(*name)).count();
    let joined = |names: &Value, sign: &str| names.listed().iter().map(Value::to_string).collect::<Vec<_>>().join(sign);
    for names in option["mutually_exclusive"].listed().iter().filter(|names| count(names) > 1) {
        errors.push(format!("parameters are mutually exclusive: {}{place}", joined(names, "|")));
    }
    for names in option["required_one_of"].listed().iter().filter(|names| count(names) == 0) {
        errors.push(format!("one of the following is required: {}{place}", joined(names, ", ")));
    }
    let is_partly_given = |names: &&Value| (1..names.listed().len()).contains(&count(names));
    for names in option["required_together"].listed().iter().filter(is_partly_given) {
        errors.push(format!("parameters are required together: {}{place}", joined(names, ", ")));
    }
    for rule in option["required_if"].listed() {
        let [name, value, needed, one_will_do @ ..] = &rule.listed()[..] else { continue };
        let enough = if one_will_do.first().is_some_and(Value::truthy) { 1 } else { needed.listed().len() };
        if given.get(name) == Some(value) && count(needed) < enough {
            errors.push(format!("{name} is {value} but the following are missing: {}{place}", joined(needed, ", ")));
        }
    }
    for (name, needed) in option["required_by"].as_map().into_iter().flatten() {
        if given.contains_key(name) && count(needed) < needed.listed().len() {
            errors.push(format!("missing parameter(s) required by '{name}': {}{place}", joined(needed, ", ")));
        }
    }
}

/// The known members of a list, or any other value as the only member. Fails with what does not convert, and to what.
fn converted_members<'a>(option: &'a Value, value: &Value) -> std::result::Result<Vec<Value>, (Value, &'a str)> {
    let convert = |value: &Value, kind: &'a str| converted(value, kind).ok_or((value.clone(), kind));
    let whole = convert(value, option["type"].as_str().unwrap_or("str"))?;
    let members = match (whole.as_list(), option["elements"].as_str()) {
        (Some(members), _) => members,
        (None, None) => return Ok(vec![whole]),
        (None, Some(_)) => return Err((whole, "list")),
    };
    let known = members.iter().filter(|member| member.as_gap().is_none());
    known.map(|member| convert(member, option["elements"].as_str().unwrap_or("raw"))).collect()
}
