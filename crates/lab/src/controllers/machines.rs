//! NICo's machines: each boots a discovery image, and registers as an Agent.

use std::collections::HashSet;
use std::io;

use serde_json::{Value, json};

use super::hub::Hub;
use super::objects::{AGENT_API, object};
use crate::json::ValueExt;

pub struct Machines {
    boot_script_url: String,
    /// The ids of the instances that have registered an Agent.
    booted: HashSet<String>,
}

impl Machines {
    pub fn new(hosts_url: &str) -> Self {
        Self { boot_script_url: format!("{hosts_url}/boot.ipxe?api_key=lab-only-image-key"), booted: HashSet::new() }
    }

    pub fn boot(&mut self, hub: &Hub, instances: &[Value]) -> io::Result<()> {
        let infraenvs = hub.own(AGENT_API, "InfraEnv")?;
        for infraenv in &infraenvs {
            hub.client.set_status(infraenv, json!({"bootArtifacts": {"ipxeScript": self.boot_script_url}}))?;
        }
        // OSAC's machines boot from the one that is named like its namespace. Others may belong to single clusters.
        let is_for_all = |infraenv: &&Value| infraenv["metadata"]["name"] == infraenv["metadata"]["namespace"];
        let Some(infraenv) = infraenvs.iter().find(is_for_all).or(infraenvs.first()) else { return Ok(()) };
        for instance in instances {
            let id = instance["id"].text();
            let can_boot = instance["status"] == "Ready" && instance["ipxeScript"].is_set();
            if can_boot && !self.booted.contains(&id) {
                hub.client.ensure(&agent_of(instance, infraenv["metadata"]["namespace"].as_str()))?;
                self.booted.insert(id);
            }
        }
        Ok(())
    }
}

fn agent_of(instance: &Value, namespace: Option<&str>) -> Value {
    let discovered = |interface: &Value| {
        json!({
            "macAddress": interface["macAddress"].text().to_lowercase(),
            "flags": [],
            "ipV4Addresses": [],
            "ipV6Addresses": [],
        })
    };
    let interfaces: Value = instance["interfaces"].items().iter().map(discovered).collect();
    let agent = json!({"spec": {"approved": false, "role": ""}, "status": {"inventory": {"interfaces": interfaces}}});
    object(AGENT_API, "Agent", namespace, &instance["id"].text(), agent)
}
