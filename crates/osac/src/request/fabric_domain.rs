//! What a task about a FabricDomain asks for.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::segment::names_of;
use crate::contract::Task;

/// Gives `domain`: a FabricDomain's `name`, `older_name`, `network_names` and `servers`.
#[derive(Deserialize, JsonSchema)]
pub struct Domain {
    job: Value,
}

pub fn fabric_domain_info(call: &ModuleCall<'_>) -> Result<Map> {
    let Domain { job } = call.parse()?;
    let task = Task::required(&job)?;
    let domain = task.field("resource").snapshot("FabricDomain")?;
    let network = task.unless_removal(task.field("virtual_network").snapshot("VirtualNetwork"))?;
    let mut fields = map! {
        "name" => domain.name,
        "older_name" => domain.older_name,
        "network_names" => network.map(names_of).unwrap_or_default(),
    };
    fields.set("servers", task.unless_removal(servers_of(&task))?.unwrap_or_default());
    Ok(map! { "domain" => fields })
}

fn servers_of(task: &Task<'_>) -> Result<Vec<String>> {
    task.field("resource.spec.type").if_given(|given| given.one_of(&["ethernet_ew"]))?;
    let list = task.field("resource.spec.servers");
    let mut servers: Vec<String> = Vec::new();
    for item in list.items()? {
        let server = item.text()?.to_owned();
        if servers.contains(&server) {
            return Err(item.wrong("a server that the list has only once"));
        }
        servers.push(server);
    }
    if servers.is_empty() {
        return Err(list.wrong("a list with at least one server"));
    }
    Ok(servers)
}
