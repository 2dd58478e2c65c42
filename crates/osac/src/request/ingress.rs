//! What a task about a cluster's ingress address asks for.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::segment::{gateway_of, ranges_of, segment_of};
use crate::contract::Task;

/// OSAC's own role has used both.
const NAME_PREFIXES: [&str; 2] = ["osac-ci-", "osac-ingress-"];

/// Gives `reservation`: its `names`, its `subnet`, and for making it the `ranges` and the `gateway`. It is null in the
/// release of one that cannot have been made.
#[derive(Deserialize, JsonSchema)]
pub struct Ingress {
    job: Value,
}

pub fn ingress_info(call: &ModuleCall<'_>) -> Result<Map> {
    let Ingress { job } = call.parse()?;
    let task = Task::required(&job)?;
    Ok(map! { "reservation" => task.unless_removal(reservation_of(&task))? })
}

fn reservation_of(task: &Task<'_>) -> Result<Map> {
    let cluster = task.field("cluster_id").id()?;
    let names = NAME_PREFIXES.map(|prefix| format!("{prefix}{cluster}")).to_vec();
    let mut reservation = map! { "names" => names, "subnet" => segment_of(task)? };
    if !task.is_removal {
        reservation.set("ranges", ranges_of(task, "lb_vip_ipv4_cidrs")?);
        reservation.set("gateway", gateway_of(task)?);
    }
    Ok(reservation)
}
