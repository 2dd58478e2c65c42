//! One module for each kind of object, with the arguments and results of `nvidia.bare_metal`.

use rackwright_ansible::modules::resource::{Presence, yes};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Map, Value, coerce, map};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::object::Wanted;

#[derive(Deserialize, JsonSchema)]
pub struct Endpoint {
    /// Default: `NVIDIA_BMM_API_URL`.
    api_url: Option<String>,
    /// Default: `NVIDIA_BMM_API_TOKEN`, else a token that is fetched and renewed with `NVIDIA_BMM_CLIENT_ID`.
    api_token: Option<Secret>,
    /// Default: `NVIDIA_BMM_ORG`.
    org: Option<String>,
    /// Default: `NVIDIA_BMM_API_PATH_PREFIX`, else `carbide`.
    api_path_prefix: Option<String>,
    /// Finds the object instead of its name.
    id: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Goal {
    #[serde(default)]
    state: Presence,
    /// Wait until the object is Ready, or gone.
    #[serde(default = "yes")]
    wait: bool,
    /// Seconds. Default 600.
    wait_timeout: Option<f64>,
}

/// A module's own arguments. All are optional, and each is a field or filter of the API under its name there.
macro_rules! fields {
    ($(#[$doc:meta])* $name:ident { $($($field:ident),+: $kind:ty;)+ }) => {
        $(#[$doc])*
        #[derive(Deserialize, Serialize, JsonSchema)]
        pub struct $name {
            $($($field: Option<$kind>,)+)+
        }
    };
}

fields! {
    /// Makes, changes or removes a NICo VPC. Gives `resource`.
    Vpc {
        name, description, site_id, network_virtualization_type, routing_profile: String;
        network_security_group_id, nv_link_logical_partition_id: String;
        vni: u32;
        labels: indexmap::IndexMap<String, String>;
    }
}
fields! {
    /// Makes, renames or removes a prefix of a NICo VPC. Gives `resource`.
    Prefix {
        name, vpc_id, ip_block_id, site_id: String;
        prefix_length: u8;
    }
}
fields! {
    /// Peers two NICo VPCs, or parts them. Gives `resource`.
    Peering {
        vpc1_id, vpc2_id, site_id: String;
    }
}
fields! {
    /// Makes, changes or removes a NICo instance. Gives `resource`.
    Instance {
        name, description, tenant_id, vpc_id, instance_type_id, machine_id, operating_system_id: String;
        ipxe_script, user_data, network_security_group_id: String;
        ssh_key_group_ids, secondary_vpc_ids: Vec<String>;
        interfaces, infiniband_interfaces, nv_link_interfaces, dpu_extension_service_deployments: Vec<Value>;
        labels: indexmap::IndexMap<String, String>;
        always_boot_with_custom_ipxe, phone_home_enabled, allow_unhealthy_machine: bool;
        trigger_reboot, reboot_with_custom_ipxe, apply_updates_on_reboot, is_repair_tenant: bool;
        machine_health_issue: Value;
    }
}
fields! {
    /// Lists NICo instances as `resources`, or with `id` gives one as `resource`.
    InstanceInfo {
        infrastructure_provider_id, site_id, vpc_id, instance_type_id, operating_system_id, machine_id: String;
        name, status, ip_address, query, network_security_group_id: String;
    }
}
fields! {
    /// Lists NICo instance types as `resources`, or with `id` gives one as `resource`.
    InstanceTypeInfo {
        site_id, infrastructure_provider_id, tenant_id, status, query: String;
        include_machine_assignment, include_allocation_stats, exclude_unallocated: bool;
    }
}

pub fn manage<T: DeserializeOwned + Serialize>(call: &ModuleCall<'_>, kind: Kind) -> Result<Map> {
    let (nico, id) = connect(call)?;
    let goal: Goal = call.parse()?;
    let wait = goal.wait.then(|| goal.wait_timeout.unwrap_or(600.0));
    let wanted = Wanted { kind, state: goal.state, id, fields: fields_of::<T>(call)?, wait };
    match wanted.converge(call, &nico)? {
        Some(object) if goal.state == Presence::Present => Ok(map! { "resource" => respelt(&object, snake_case) }),
        _ => Ok(Map::new()),
    }
}

pub fn describe<T: DeserializeOwned + Serialize>(call: &ModuleCall<'_>, kind: Kind) -> Result<Map> {
    let (nico, id) = connect(call)?;
    if let Some(id) = id {
        let object = nico.get(kind, &id)?.ok_or_else(|| format!("there is no {} {id}", kind.label()))?;
        return Ok(map! { "resource" => respelt(&object, snake_case) });
    }
    let fields = fields_of::<T>(call)?;
    let filters: Vec<_> = fields.iter().filter_map(|(key, value)| Some((key.as_str()?, value.clone()))).collect();
    Ok(map! { "resources" => respelt(&nico.list(kind, &filters)?.into(), snake_case) })
}

/// The client, and the id that the task gives for its object.
fn connect(call: &ModuleCall<'_>) -> Result<(Nico, Option<Value>)> {
    call.host.require_local()?;
    let given: Endpoint = call.parse()?;
    let environment = call.environment();
    let setting = |name: &str| environment.first(&[&format!("NVIDIA_BMM_{name}")]);
    let api = Api {
        url: given.api_url.or(setting("API_URL")).unwrap_or_default(),
        org: given.org.or(setting("ORG")).unwrap_or_default(),
        path_prefix: given.api_path_prefix.or(setting("API_PATH_PREFIX")).unwrap_or("carbide".into()),
        token: given.api_token.or(setting("API_TOKEN").map(Secret::from)),
        ..Api::from_environment(&environment)
    };
    let nico = Nico::connect(&api, &call.gate, call.rehearsal.clone())?;
    Ok((nico, given.id.filter(|id| id.as_str() != Some(""))))
}

/// The given fields in the API's spelling. In a dry run an id may be unknown, and is passed on as such.
fn fields_of<T: DeserializeOwned + Serialize>(call: &ModuleCall<'_>) -> Result<Map> {
    let names = coerce::field_names::<T>();
    let own = call.arguments.clone().into_iter().filter(|(name, _)| names.contains(&name.to_string().as_str()));
    let (unknown, known): (Map, Map) = own.partition(|(_, value)| value.waits_on().is_some());
    let typed: T = coerce::from_value(&known.into()).map_err(|why| format!("bad argument: {why}"))?;
    let coerced = Value::from(serde_json::to_value(typed).unwrap_or_default());
    let mut fields = coerced.as_map().cloned().unwrap_or_default();
    fields.extend(unknown);
    // A blank id is what an unset variable leaves, and the server refuses one.
    if let Some(groups) = fields.get_mut("ssh_key_group_ids").filter(|groups| !groups.is_null()) {
        *groups = groups.listed().into_iter().filter(|id| id.as_str() != Some("")).collect();
    }
    let is_empty_id = |name: &Value, value: &Value| name.to_string().ends_with("_id") && value.as_str() == Some("");
    fields.retain(|name, value| !value.is_null() && !is_empty_id(name, value));
    Ok(respelt(&fields.into(), camel_case).as_map().cloned().unwrap_or_default())
}

/// Every key in another spelling, except those of labels.
fn respelt(value: &Value, spell: fn(&str) -> String) -> Value {
    match value {
        Value::List(items) => items.iter().map(|item| respelt(item, spell)).collect(),
        Value::Map(map) => {
            let mut entries = Map::new();
            for (key, item) in map.iter() {
                let item = if key.as_str() == Some("labels") { item.clone() } else { respelt(item, spell) };
                entries.insert(spell(&key.to_string()).into(), item);
            }
            entries.into()
        }
        other => other.clone(),
    }
}

fn camel_case(key: &str) -> String {
    heck::AsLowerCamelCase(key).to_string()
}

fn snake_case(key: &str) -> String {
    heck::AsSnakeCase(key).to_string()
}
