//! The `wait` options, and what "ready" means for each kind.

use rackwright_clients::kubernetes::{Cluster, Selector, Waited};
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

impl Wait {
    /// Waits until something is selected and all of it is ready, or with `gone` until nothing is selected.
    pub fn until_settled(
        &self,
        call: &ModuleCall<'_>,
        cluster: &Cluster,
        kind: (&str, &str, Option<&str>),
        selector: &Selector,
        gone: bool,
    ) -> Result<Option<Vec<Value>>> {
        let timeout = self.wait_timeout.unwrap_or(120.0);
        let outcome = cluster.wait_for(kind, selector, runtime::seconds(timeout), |objects| match objects.first() {
            Some(first) if gone => Err(format!("{} is still there", first["metadata"]["name"])),
            None if !gone => Err("there is none".into()),
            _ => objects.iter().try_for_each(|object| self.is_ready(object)).map(|()| objects.to_vec()),
        })?;
        call.waiter().waited(&format!("{} {selector}", kind.1), timeout, outcome)
    }

    fn is_ready(&self, object: &Value) -> Waited<()> {
        let (status, wanted_replicas) = (&object["status"], &object["spec"]["replicas"]);
        let count = |key: &str| status[key].as_int().unwrap_or(0);
        let is_current = status["observedGeneration"] == object["metadata"]["generation"];
        let is_ready = match (&self.wait_condition, object["kind"].as_str().unwrap_or_default()) {
            (Some(wanted), _) => {
                return condition_status(
                    object,
                    &wanted.r#type,
                    wanted.status.as_deref().unwrap_or("True"),
                    wanted.reason.as_deref(),
                );
            }
            (_, "Deployment") => {
                is_current
                    && wanted_replicas.as_int() == Some(count("replicas"))
                    && count("availableReplicas") == count("replicas")
                    && count("unavailableReplicas") == 0
            }
            (_, "DaemonSet") => {
                is_current
                    && ["updatedNumberScheduled", "numberReady"]
                        .iter()
                        .all(|key| count(key) == count("desiredNumberScheduled"))
            }
            (_, "StatefulSet") => {
                is_current
                    && ["updatedReplicas", "readyReplicas", "replicas"]
                        .iter()
                        .all(|key| Some(count(key)) == wanted_replicas.as_int())
            }
            (_, "Pod") => status["containerStatuses"]
                .as_list()
                .is_some_and(|containers| containers.iter().all(|container| container["ready"].truthy())),
            _ => true,
        };
        if is_ready { Ok(()) } else { Err(format!("{} is not ready", object["metadata"]["name"])) }
    }
}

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
