//! assisted-service's discovery images: which NMStateConfigs each InfraEnv's image was built with.

use std::collections::BTreeMap;

use rackwright_clients::Result;
use rackwright_core::value::{Map, Value};
use rackwright_osac::hub::agents::AGENT_API;

use super::{Controllers, name_of};

#[derive(Default)]
pub struct Images {
    /// By InfraEnv: its selector at the last build, and the names of the configs in the image.
    built: BTreeMap<String, (Value, Vec<String>)>,
    seen_configs: Vec<Value>,
}

fn selects(selector: &Value, config: &Value) -> bool {
    let label = |key: &Value| &config["metadata"]["labels"][&key.to_string()];
    let labels = selector["matchLabels"].as_map().cloned().unwrap_or_default();
    let terms = selector["matchExpressions"].listed();
    let meets = |term: &Value| match term["operator"].as_str() {
        Some("In") => term["values"].listed().contains(label(&term["key"])),
        Some("NotIn") => !term["values"].listed().contains(label(&term["key"])),
        operator => label(&term["key"]).is_null() == (operator == Some("DoesNotExist")),
    };
    let is_empty = labels.is_empty() && terms.is_empty();
    !is_empty && labels.iter().all(|(key, value)| label(key) == value) && terms.iter().all(meets)
}

/// The real controller hears of a config only if one of its labels is among the `matchLabels`.
fn is_heard_of(selector: &Value, config: &Value) -> bool {
    let mut labels = config["metadata"]["labels"].as_map().into_iter().flatten();
    labels.any(|(key, value)| selector["matchLabels"][&key.to_string()] == *value)
}

impl Controllers {
    pub(super) fn build_images(&mut self) -> Result<()> {
        let configs = self.own(AGENT_API, "NMStateConfig")?;
        let seen = std::mem::replace(&mut self.images.seen_configs, configs.clone());
        let come = configs.iter().filter(|config| !seen.contains(config));
        let changed: Vec<&Value> = come.chain(seen.iter().filter(|config| !configs.contains(config))).collect();
        for infraenv in self.own(AGENT_API, "InfraEnv")? {
            let selector = &infraenv["spec"]["nmStateConfigLabelSelector"];
            let is_new = self.images.built.get(&name_of(&infraenv)).is_none_or(|(earlier, _)| earlier != selector);
            if is_new || changed.iter().any(|config| is_heard_of(selector, config)) {
                let selected = configs.iter().filter(|config| selects(selector, config)).map(name_of).collect();
                self.images.built.insert(name_of(&infraenv), (selector.clone(), selected));
            }
        }
        Ok(())
    }

    pub fn discovery_images(&self) -> Map {
        self.images.built.iter().map(|(name, (_, configs))| (name.into(), configs.clone().into())).collect()
    }
}
