//! `doc`. A module's reference comes from its argument structs, and a role's from its defaults.

use rackwright_ansible::modules::{self, Foresight, Module};
use rackwright_core::files;
use rackwright_core::files::built_in_role_names;
use rackwright_core::value::Value;
use rackwright_osac::COLLECTION;

use super::{Result, Stopped, exit};
use crate::report::data;

pub fn doc(name: Option<&str>) -> Result {
    let roles = built_in_role_names();
    let Some(name) = name else {
        data("Roles");
        for role in &roles {
            data(&format!(
                "  {role:<40}{}",
                role_reference(role)?.lines().next().unwrap_or_default().trim_start_matches("# ")
            ));
        }
        data("\nModules");
        modules::all().for_each(|module| {
            data(&format!(
                "  {:<40}{}",
                module.name(),
                summary(module).split(". ").next().unwrap_or_default().trim_end_matches('.')
            ))
        });
        return Ok(exit::OK);
    };
    match roles.iter().find(|role| [(*role).clone(), format!("{COLLECTION}.{role}")].contains(&name.to_owned())) {
        Some(role) => data(&format!("{COLLECTION}.{role}\n\n{}", role_reference(role)?.trim_end())),
        None => data(&module_reference(modules::find(name, &[COLLECTION.into()]).map_err(Stopped::because)?)),
    }
    Ok(exit::OK)
}

fn role_reference(role: &str) -> Result<String> {
    Ok(files::read_text(&files::built_in_roles().join(role).join("defaults/main.yml"))?)
}

fn schemas(module: &Module) -> impl Iterator<Item = Value> {
    module.arguments.iter().map(|arguments| (arguments.schema)().to_value().into())
}

fn summary(module: &Module) -> String {
    schemas(module)
        .next()
        .and_then(|schema| schema["description"].as_str().map(|text| text.replace('\n', " ")))
        .unwrap_or_default()
}

fn module_reference(module: &Module) -> String {
    let foresight = match module.foresight {
        Foresight::ReadOnly => "It changes nothing, so a dry run runs it.",
        Foresight::Exact => "A dry run predicts its changes and its result.",
        Foresight::None => "A dry run lists what it would change, and cannot tell the result.",
    };
    let mut text = format!("{}\n\n{} {foresight}\n", module.names[0], summary(module));
    for schema in schemas(module) {
        for (name, option) in schema["properties"].as_map().into_iter().flatten() {
            let choices = [option, &option["anyOf"].listed().first().into()]
                .iter()
                .flat_map(|option| [option["enum"].listed(), option["oneOf"].listed()].concat())
                .collect::<Vec<_>>();
            let choices = choices
                .iter()
                .flat_map(|choice| choice.get("const").or(choice.get("enum")).unwrap_or(choice).listed())
                .filter(Value::truthy);
            let kinds = option["type"].listed().into_iter().filter(|kind| kind.as_str() != Some("null"));
            let mut traits = Some(choices.map(|choice| choice.to_string()).collect::<Vec<_>>().join(" | "))
                .filter(|choices| !choices.is_empty())
                .map_or_else(|| kinds.map(|kind| kind.to_string()).collect(), |choices| vec![choices]);
            traits.extend(schema["required"].listed().contains(name).then(|| "required".to_owned()));
            traits.extend(
                option
                    .get("default")
                    .filter(|default| default.truthy())
                    .map(|default| format!("default {}", default.to_json())),
            );
            text += &format!(
                "\n  {}{}",
                name.to_string().replace(modules::FREE_FORM, "(free text)"),
                if traits.is_empty() { String::new() } else { format!(" ({})", traits.join(", ")) }
            );
            text.extend(
                option["description"].as_str().map(|description| format!("\n      {}", description.replace('\n', " "))),
            );
        }
    }
    text
}
