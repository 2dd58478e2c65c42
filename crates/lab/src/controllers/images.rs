//! assisted-service's discovery images: which NMStateConfigs each InfraEnv's image was built with.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value, json};

use super::hub::Hub;
use super::objects::{AGENT_API, name_of};
use crate::json::ValueExt;

#[derive(Default)]
pub struct Images {
    /// By InfraEnv.
    built: BTreeMap<String, Image>,
    seen_configs: Vec<Value>,
}

struct Image {
    /// The InfraEnv's, at the time of the build.
    selector: Value,
    config_names: Vec<String>,
}

impl Images {
    pub fn build(&mut self, hub: &Hub) -> io::Result<()> {
        let configs = hub.own(AGENT_API, "NMStateConfig")?;
        let earlier = std::mem::replace(&mut self.seen_configs, configs);
        let configs = &self.seen_configs;
        let come = configs.iter().filter(|config| !earlier.contains(config));
        let gone = earlier.iter().filter(|config| !configs.contains(config));
        let changed: Vec<&Value> = come.chain(gone).collect();
        for infraenv in hub.own(AGENT_API, "InfraEnv")? {
            let name = name_of(&infraenv);
            let selector = &infraenv["spec"]["nmStateConfigLabelSelector"];
            let has_new_selector = self.built.get(&name).is_none_or(|image| image.selector != *selector);
            if has_new_selector || changed.iter().any(|config| is_heard_of(selector, config)) {
                let config_names = configs.iter().filter(|config| selects(selector, config)).map(name_of).collect();
                self.built.insert(name, Image { selector: selector.clone(), config_names });
            }
        }
        Ok(())
    }

    pub fn state(&self) -> Value {
        self.built.iter().map(|(infraenv, image)| (infraenv, json!(image.config_names))).collect()
    }
}

/// An empty selector selects nothing.
fn selects(selector: &Value, config: &Value) -> bool {
    let labels = &config["metadata"]["labels"];
    let terms = selector["matchExpressions"].items();
    let meets = |term: &Value| {
        let label = &labels[term["key"].text()];
        match term["operator"].as_str() {
            Some("In") => term["values"].items().contains(label),
            Some("NotIn") => !term["values"].items().contains(label),
            Some("DoesNotExist") => label.is_null(),
            _ => !label.is_null(),
        }
    };
    let is_empty = selector["matchLabels"].entries().next().is_none() && terms.is_empty();
    !is_empty && selector["matchLabels"].entries().all(|(key, value)| labels[key] == *value) && terms.iter().all(meets)
}

/// The real controller hears of a config only if one of its labels is among the `matchLabels`.
fn is_heard_of(selector: &Value, config: &Value) -> bool {
    config["metadata"]["labels"].entries().any(|(key, value)| selector["matchLabels"][key] == *value)
}
