//! `doc`. A module's reference comes from its argument structs, and a role's from its defaults.

use rackwright_ansible::modules::{self, Foresight, Module};
use rackwright_core::files;
use rackwright_core::files::built_in_role_names;
use rackwright_core::value::Value;
use rackwright_osac::{COLLECTION, site};

use super::exit;
use super::stopped::{Result, Stopped};
use crate::report::data;

pub fn doc(name: Option<&str>) -> Result {
    match name {
        Some(name) => data(&reference(name)?),
        None => list_all()?,
    }
    Ok(exit::OK)
}

fn list_all() -> Result<()> {
    data("Roles");
    for role in built_in_role_names() {
        let reference = role_reference(&role)?;
        let first_line = reference.lines().next().unwrap_or_default().trim_start_matches("# ");
        data(&format!("  {role:<40}{first_line}"));
    }
    data("\nModules");
    for module in modules::all() {
        let summary = summary(module);
        let first_sentence = summary.split(". ").next().unwrap_or_default().trim_end_matches('.');
        data(&format!("  {:<40}{first_sentence}", module.name()));
    }
    Ok(())
}

fn reference(name: &str) -> Result<String> {
    for role in built_in_role_names() {
        let full_name = format!("{COLLECTION}.{role}");
        if name == role || name == full_name {
            let defaults = role_reference(&role)?;
            return Ok(format!("{full_name}\n\n{}{}", defaults.trim_end(), environment_reference(&defaults)));
        }
    }
    let module = modules::find(name, &[COLLECTION.into()]).map_err(Stopped::because)?;
    Ok(module_reference(module))
}

fn environment_reference(defaults: &str) -> String {
    let settings = site::reference(defaults);
    if settings.is_empty() {
        return String::new();
    }
    format!("\n\nThese settings come from the environment:\n  {}", settings.join("\n  "))
}

fn role_reference(role: &str) -> Result<String> {
    Ok(files::read_text(&files::built_in_roles().join(role).join("defaults/main.yml"))?)
}

fn schemas(module: &Module) -> impl Iterator<Item = Value> {
    module.arguments.iter().map(|arguments| (arguments.schema)().to_value().into())
}

fn summary(module: &Module) -> String {
    let schema = schemas(module).next().unwrap_or_default();
    description(&schema).unwrap_or_default()
}

fn description(schema: &Value) -> Option<String> {
    Some(schema["description"].as_str()?.replace('\n', " "))
}

fn module_reference(module: &Module) -> String {
    let foresight = match module.foresight {
        Foresight::ReadOnly => "It changes nothing, so a dry run runs it.",
        Foresight::Exact => "A dry run predicts its changes and its result.",
        Foresight::None => "A dry run lists what it would change, and cannot tell the result.",
    };
    let mut text = format!("{}\n\n{} {foresight}\n", module.names[0], summary(module));
    for schema in schemas(module) {
        let required = schema["required"].listed();
        for (name, option) in schema["properties"].as_map().into_iter().flatten() {
            text += &option_reference(&name.to_string(), option, required.contains(name));
        }
    }
    text
}

fn option_reference(name: &str, option: &Value, is_required: bool) -> String {
    let choices = choices(option).join(" | ");
    let mut traits = if choices.is_empty() { types(option) } else { vec![choices] };
    if is_required {
        traits.push("required".into());
    }
    if option["default"].truthy() {
        traits.push(format!("default {}", option["default"].to_json()));
    }
    let mut text = format!("\n  {}", name.replace(modules::FREE_FORM, "(free text)"));
    if !traits.is_empty() {
        text += &format!(" ({})", traits.join(", "));
    }
    if let Some(description) = description(option) {
        text += &format!("\n      {description}");
    }
    text
}

/// An enum's schema has `enum`, or `oneOf` if its variants are documented. An `Option` puts it inside `anyOf`.
fn choices(option: &Value) -> Vec<String> {
    let inside_option = Value::from(option["anyOf"].listed().first());
    let mut choices = Vec::new();
    for schema in [option, &inside_option] {
        for variant in [schema["enum"].listed(), schema["oneOf"].listed()].concat() {
            let values = variant.get("const").or(variant.get("enum")).unwrap_or(&variant).listed();
            choices.extend(values.iter().filter(|value| value.truthy()).map(Value::to_string));
        }
    }
    choices
}

fn types(option: &Value) -> Vec<String> {
    let types = option["type"].listed();
    types.iter().filter(|name| name.as_str() != Some("null")).map(Value::to_string).collect()
}
