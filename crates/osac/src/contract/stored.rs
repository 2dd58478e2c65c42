//! A task's input, made again from what the operator keeps in a resource's status.

use rackwright_core::value::{Map, MapExt, Value, map};

use super::task::task_of;

/// The `osac_job_vars` with which the operator would run `role` on the resource. `None` for one of an older contract.
///
/// Its objects are named by its id, so the resource by itself would make them a second time.
pub fn stored_input(resource: &Value, role: &str, is_removal: bool) -> Option<Map> {
    let status = &resource["status"];
    let mut input = status["taskInput"].as_map()?.clone();
    let manager = &status["networkManagers"]["fabric"];
    input.set("task", task_of(role, is_removal)?);
    input.set(
        "manager",
        map! { "name" => &manager["name"], "type" => "fabric", "ansible_role" => &manager["ansibleRole"] },
    );
    if status["networkType"].truthy() {
        input.set("network_type", &status["networkType"]);
    }
    Some(input)
}
