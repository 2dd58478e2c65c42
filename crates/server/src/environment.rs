//! Which of the server's environment variables a job gets.

use rackwright_core::Environment;

use crate::settings::{Choice, Group, Pod, Settings};

pub const TOKEN_VARIABLE: &str = "RACKWRIGHT_TOKEN";
pub const WEBHOOK_VARIABLE: &str = "RACKWRIGHT_WEBHOOK_URL";
/// `RACKWRIGHT_GROUP_NETWORK_X` is `X` to the jobs of the group `network`, and hidden from others.
const GROUP_PREFIX: &str = "RACKWRIGHT_GROUP_";

pub fn is_for_every_job(name: &str) -> bool {
    ![TOKEN_VARIABLE, WEBHOOK_VARIABLE].contains(&name) && !name.starts_with(GROUP_PREFIX)
}

/// The server's, over it the group's, and over that the template's own.
pub fn of_job(group: Option<&Group>, choice: &Choice) -> Environment {
    let of_server = Environment::of_process().0;
    let mut variables = of_server.clone();
    variables.retain(|name, _| is_for_every_job(name));
    if let Some(group) = group {
        let prefix = format!("{GROUP_PREFIX}{}_", group.name.to_uppercase());
        let own =
            of_server.iter().filter_map(|(name, value)| Some((name.strip_prefix(&prefix)?.to_owned(), value.clone())));
        variables.extend(own);
    }
    variables.extend(choice.environment.iter().map(|(name, value)| (name.clone(), value.to_string())));
    Environment(variables)
}

/// What the project's config-as-code is rendered with: in AAP, that is a job of a group of its own.
pub fn of_config_as_code(settings: &Settings) -> Environment {
    let group = Group { name: "configascode".into(), templates: Vec::new(), kubernetes: Pod::default() };
    of_job(Some(&group), &Choice { environment: settings.environment.clone(), ..Choice::default() })
}
