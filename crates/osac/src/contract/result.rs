//! The artifact `osac_result`. The operator refuses one with a key too many or too few, for good.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::task::Task;

/// Records the artifact `osac_result` that the job's task calls for. Other jobs get none.
#[derive(Deserialize, JsonSchema)]
pub struct JobResult {
    /// The job's `osac_job_vars`.
    job: Value,
    /// What the role's module gave: an `id`, a `vni` or an `address`.
    outcome: Value,
}

pub fn job_result(call: &ModuleCall<'_>) -> Result<Map> {
    let JobResult { job, outcome } = call.parse()?;
    let Some(task) = Task::of(&job)? else { return Ok(Map::new()) };
    // A plan may not know the result yet.
    if outcome.waits_on().is_some() {
        return Ok(Map::new());
    }
    let result = result_of(&task, &outcome)?;
    if result.is_empty() {
        return Ok(Map::new());
    }
    let stats = map! { "data" => map! { "osac_result" => result }, "aggregate" => false, "per_host" => false };
    Ok(map! { "ansible_stats" => stats })
}

fn result_of(task: &Task<'_>, outcome: &Value) -> Result<Map> {
    let found = |key: &str| {
        let lack = || format!("the outcome of {} has no `{key}`", task.name);
        outcome.get(key).filter(|value| value.truthy()).ok_or_else(lack)
    };
    let network_type = task.field("network_type").if_given(|field| field.text())?;
    let mut result = Map::new();
    match task.name {
        "create_virtual_network" => {
            result.set("backend_id", found("id")?.to_string());
            if network_type.is_some() {
                result.set("l3_vni", found("vni")?);
            }
        }
        "create_subnet" if network_type.is_some() => {
            result.set("network_segment", map! { "type" => network_type, "l2_vni" => found("vni")? });
        }
        "create_external_ip" => result.set("external_ip", map! { "address" => found("address")? }),
        "query_dhcp_lease" => {
            // The operator compares it letter by letter.
            let mac = task.field("network_attachment.interface.mac_address").value;
            result.set("dhcp_lease", map! { "ip_address" => found("address")?, "mac_address" => mac });
        }
        "reserve_cluster_ingress_ip" => result.set("cluster_ingress", map! { "address" => found("address")? }),
        "create_fabric_domain" => result.set("backend_id", found("id")?.to_string()),
        _ => {}
    }
    Ok(result)
}
