//! `--extra-vars`.

use rackwright_ansible::playbook::Problem;
use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Map, Position, Text, Value, secret, words, yaml};

use super::stopped::{Result, Stopped};

/// These hold what a tenant wrote, which must stay text.
pub const JOB_DATA: [&str; 11] = [
    "osac_job_vars",
    "ansible_eda",
    "cluster_order",
    "external_ip_attachment",
    "external_ip",
    "external_ip_pool",
    "public_ip",
    "nat_gateway",
    "virtual_network",
    "subnet",
    "security_group",
];

/// A later option outranks an earlier one.
pub fn read(options: &[String], vault: &Vault) -> Result<Map> {
    let mut variables = Map::new();
    for given in options {
        let parsed = parse(given, vault)?;
        if let Some(map) = parsed.as_map() {
            variables.extend(map.clone());
        } else if !matches!(parsed, Value::Null) {
            return Err(Stopped::because(format!("--extra-vars must be a map, not a {}", parsed.type_name())));
        }
    }
    for (name, value) in &mut variables {
        let name = name.to_string();
        if JOB_DATA.contains(&name.as_str()) && value.as_map().is_some() {
            *value = yaml::as_data(value);
        }
        *value = secret::mark_by_name(&name, value);
    }
    Ok(variables)
}

fn parse(given: &str, vault: &Vault) -> Result<Value> {
    if let Some(path) = given.trim().strip_prefix('@') {
        let text = files::read_text(&files::expand_home(path))?;
        let parsed = yaml::parse_authored(&text, &files::absolute(path.as_ref()), vault);
        return parsed.map_err(|error| Problem::from(error).into());
    }
    let position = Position::start_of("--extra-vars");
    if given.trim_start().starts_with(['{', '[']) {
        // The text is not shown with an error: it may hold a password.
        let parsed = yaml::parse_authored(given, &position.source.path, vault);
        return parsed.map_err(|error| Problem::invalid(error, Some(&position)).into());
    }
    let text = Text::authored(given, position);
    let (variables, other_words) = words::key_values(&text, |_| true).map_err(Stopped::because)?;
    if other_words.is_some() {
        return Err(Stopped::because("--extra-vars takes name=value, YAML, JSON or @FILE, and one word has no `=`"));
    }
    Ok(variables.into())
}
