//! `amazon.aws.route53`, for plain records.

use rackwright_clients::dns::route53::{Route53, ZoneChoice};
use rackwright_clients::dns::{RecordSet, canonical};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sets::{WantedSets, await_sync};
use crate::modules::resource::{Resource, converge};
use crate::modules::{ModuleCall, Result};

/// Sets, removes or reads one record set in Route 53. Aliases and routing policies are not supported.
#[derive(Deserialize, JsonSchema)]
pub struct Record {
    #[serde(alias = "command")]
    state: State,
    zone: Option<String>,
    hosted_zone_id: Option<String>,
    #[serde(default)]
    private_zone: bool,
    record: String,
    r#type: String,
    /// Default 3600.
    ttl: Option<u32>,
    #[serde(default)]
    value: Vec<String>,
    /// Replace a record that holds something else.
    #[serde(default)]
    overwrite: bool,
    /// Wait until all of Amazon's servers have the change.
    #[serde(default)]
    wait: bool,
    /// Seconds. Default 300.
    wait_timeout: Option<f64>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[serde(alias = "create")]
    Present,
    #[serde(alias = "delete")]
    Absent,
    Get,
}

pub fn route53(call: &ModuleCall<'_>) -> Result<Map> {
    call.host.require_local()?;
    let mut record: Record = call.parse()?;
    let choice = match (&record.hosted_zone_id, &record.zone) {
        (Some(id), _) => ZoneChoice::Id(id),
        (None, Some(name)) => ZoneChoice::Named { name, private: record.private_zone },
        (None, None) => return Err("one of the following is required: zone, hosted_zone_id".into()),
    };
    let zone = Route53::open(&call.parse()?, choice, &call.environment(), &call.gate)?;
    record.value.sort();
    let set = RecordSet {
        name: canonical(&record.record),
        kind: record.r#type,
        ttl: record.ttl.unwrap_or(3600),
        values: record.value,
    };
    let mut wanted = WantedSets { zone: &zone, rehearsal: call.rehearsal.clone(), sets: vec![set.clone()] };
    let found = wanted.observe()?.pop().flatten();
    match (record.state, found) {
        (State::Get, None) => return Ok(map! { "set" => Vec::<Value>::new() }),
        (State::Get, Some(found)) => {
            let described = map! {
                "record" => format!("{}.", found.name),
                "type" => found.kind,
                "ttl" => found.ttl.to_string(),
                "value" => found.values.join(","),
                "values" => found.values,
                "hosted_zone_id" => zone.zone_id(),
                "zone" => record.zone.map(|zone| format!("{}.", canonical(&zone))),
            };
            return Ok(map! { "set" => described });
        }
        (State::Present, _) if set.values.is_empty() => {
            return Err("state is present but all of the following are missing: value".into());
        }
        (State::Present, Some(found)) if found != set && !record.overwrite => {
            return Err("Record already exists with different value. Set 'overwrite' to replace it".into());
        }
        (State::Present, _) => {}
        (State::Absent, Some(found)) if !set.values.is_empty() && found.values != set.values => {
            return Err(format!("{} holds {}, not the values to delete", found.name, found.values.join(", ")).into());
        }
        (State::Absent, _) => wanted.sets = vec![RecordSet { values: Vec::new(), ..set }],
    }
    converge(call, &wanted)?;
    if record.wait {
        await_sync(call, &zone, record.wait_timeout.unwrap_or(300.0))?;
    }
    Ok(Map::new())
}
