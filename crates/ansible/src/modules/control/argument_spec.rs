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
        given.extend(call.templar.variable(&name.to_string())?.map(|value| (name.clone(), value)));
    }
    given.extend(validate.provided_arguments.as_ref().and_then(Value::as_map).cloned().unwrap_or_default());
    let mut errors = Vec::new();
    check_options(options, &given, "", &mut errors);
    let context = Value::from(validate.validate_args_context);
    if errors.is_empty() {
        return Ok(map! { "msg" => "The arg spec validation passed", "validate_args_context" => context });
    }
    let message = format!("Validation of arguments failed:\n{}", errors.join("\n"));
    Err(Failure::with(message, map! { "argument_errors" => errors, "validate_args_context" => context }))
}

fn check_options(options: &Map, given: &Map, within: &str, errors: &mut Vec<String>) {
    let names_of = |name: &Value, option: &Value| [vec![name.clone()], option["aliases"].listed()].concat();
    let value_of = |name: &Value, option: &Value| names_of(name, option).iter().find_map(|name| given.get(name));
    let missing =
        options.iter().filter(|(name, option)| option["required"].truthy() && value_of(name, option).is_none());
    let missing: Vec<_> = missing.map(|(name, _)| name.to_string()).collect();
    errors.extend((!missing.is_empty()).then(|| format!("missing required arguments: {}{within}", missing.join(", "))));
    let unknown =
        given.keys().filter(|given| !options.iter().any(|(name, option)| names_of(name, option).contains(given)));
    errors.extend(unknown.map(|name| format!("{name} is not a supported parameter{within}")));
    for (name, option) in options {
        let Some(value) = value_of(name, option)
            .filter(|value| value.as_gap().is_none() && (!value.is_null() || option["required"].truthy()))
        else {
            continue;
        };
        let kind = option["type"].as_str().unwrap_or("str");
        let (members, member_kind) = match kind {
            "list" => (coerce::from_value::<Vec<Value>>(value).ok(), option["elements"].as_str().unwrap_or("raw")),
            _ => (Some(vec![value.clone()]), kind),
        };
        let known = members.map(|members| members.into_iter().filter(|member| member.as_gap().is_none()));
        let Some(members) =
            known.and_then(|members| members.map(|member| converted(&member, member_kind)).collect::<Option<Vec<_>>>())
        else {
            errors.push(format!(
                "argument '{name}' is of type {}{within} and we were unable to convert to {kind}: {value:?}",
                value.type_name()
            ));
            continue;
        };
        for member in members {
            let is_choice =
                |choice: &Value| *choice == member || converted(choice, member_kind).as_ref() == Some(&member);
            if let Some(choices) = option["choices"].as_list().filter(|choices| !choices.iter().any(is_choice)) {
                let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
                errors.push(format!("value of {name} must be one of: {}, got: {member}{within}", choices.join(", ")));
            }
            if let Some((inner, member)) = option["options"].as_map().zip(member.as_map()) {
                check_options(inner, member, &format!(" found in {name}"), errors);
            }
        }
    }
}

fn converted(value: &Value, kind: &str) -> Option<Value> {
    match kind {
        "int" => coerce::to_int(value).map(Value::from),
        "float" => coerce::to_float(value).map(Value::from),
        "bool" => value.to_bool().map(Value::from),
        "dict" => coerce::to_map(value).map(Value::from),
        "str" | "path" => Some(if value.is_null() { String::new() } else { value.to_string() }.into()),
        _ => Some(value.clone()),
    }
}
