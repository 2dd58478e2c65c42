//! The `wait` options, and what "ready" means for each kind.

use rackwright_clients::kubernetes::{Cluster, Collection, Selector, Waited};
use rackwright_core::runtime;
use rackwright_core::value::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::{ModuleCall, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    /// Wait until the objects are ready, or gone.
    #[serde(default)]
    pub wait: bool,
    /// Seconds. Default 120.
    wait_timeout: Option<f64>,
    /// Has no effect: the server is watched, not polled.
    #[serde(rename = "wait_sleep")]
    _wait_sleep: Option<f64>,
    wait_condition: Option<Condition>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Condition {
    r#type: String,
    /// Default `True`.
    status: Option<String>,
    reason: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Until {
    /// Something is selected, and all of it is ready.
    Ready,
    /// Nothing is selected.
    Gone,
}

/// An API version, a kind and a namespace, as [`Cluster::wait_for`] takes them.
type Watched<'a> = (&'a str, &'a str, Option<&'a str>);

pub fn kind_of(collection: &Collection) -> Watched<'_> {
    (&collection.kind.api_version, &collection.kind.name, collection.namespace.as_deref())
}

impl Wait {
    /// Gives the selected objects, or `None` if a dry run leaves the wait to the run.
    pub fn until(
        &self,
        until: Until,
        call: &ModuleCall<'_>,
        cluster: &Cluster,
        watched: Watched<'_>,
        selector: &Selector,
    ) -> Result<Option<Vec<Value>>> {
        let timeout = self.wait_timeout.unwrap_or(120.0);
        let check = |objects: &[Value]| match (until, objects.first()) {
            (Until::Gone, Some(first)) => Err(format!("{} is still there", first["metadata"]["name"])),
            (Until::Ready, None) => Err("there is none".into()),
            _ => {
                objects.iter().try_for_each(|object| self.check_ready(object))?;
                Ok(objects.to_vec())
            }
        };
        let outcome = cluster.wait_for(watched, selector, runtime::seconds(timeout), check)?;
        let (_, kind, _) = watched;
        call.waiter().waited(&format!("{kind} {selector}"), timeout, outcome)
    }

    fn check_ready(&self, object: &Value) -> Waited<()> {
        if let Some(wanted) = &self.wait_condition {
            let status = wanted.status.as_deref().unwrap_or("True");
            return condition_status(object, &wanted.r#type, status, wanted.reason.as_deref());
        }
        if is_ready(object) { Ok(()) } else { Err(format!("{} is not ready", object["metadata"]["name"])) }
    }
}

fn is_ready(object: &Value) -> bool {
    let status = &object["status"];
    let wanted_replicas = object["spec"]["replicas"].as_int();
    let count = |key: &str| status[key].as_int().unwrap_or(0);
    let is_current = status["observedGeneration"] == object["metadata"]["generation"];
    match object["kind"].as_str().unwrap_or_default() {
        "Deployment" => {
            is_current
                && wanted_replicas == Some(count("replicas"))
                && count("availableReplicas") == count("replicas")
                && count("unavailableReplicas") == 0
        }
        "DaemonSet" => {
            let desired = count("desiredNumberScheduled");
            is_current && count("updatedNumberScheduled") == desired && count("numberReady") == desired
        }
        "StatefulSet" => {
            let counts = ["updatedReplicas", "readyReplicas", "replicas"].map(count);
            is_current && counts.iter().all(|count| Some(*count) == wanted_replicas)
        }
        "Pod" => status["containerStatuses"]
            .as_list()
            .is_some_and(|containers| containers.iter().all(|container| container["ready"].truthy())),
        _ => true,
    }
}

/// Passes if the object's condition of this kind has the `wanted` status, and the `reason` if one is given.
pub fn condition_status(object: &Value, kind: &str, wanted: &str, reason: Option<&str>) -> Waited<()> {
    let name = &object["metadata"]["name"];
    let conditions = object["status"]["conditions"].listed();
    let found = conditions
        .iter()
        .find(|condition| condition["type"].as_str() == Some(kind))
        .ok_or_else(|| format!("{name} has no condition {kind}"))?;
    if found["status"].to_string().eq_ignore_ascii_case(wanted)
        && reason.is_none_or(|reason| found["reason"].as_str() == Some(reason))
    {
        return Ok(());
    }
    let why: String =
        ["reason", "message"].iter().filter_map(|key| found[*key].as_str()).map(|words| format!(": {words}")).collect();
    Err(format!("{name} has {kind}={}{why}", found["status"]))
}
