//! What keeps a cluster's jobs apart, and its order in place until they are done: a lease and a finalizer.

use std::time::Duration;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Effect, Mode, ModuleCall, Result};
use rackwright_clients::held_locks;
use rackwright_clients::kubernetes::{LEASE, Terms, is_abandoned};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

/// Takes a Lease that OSAC's own jobs also respect, or releases it. It is released at the end of the run at the latest.
#[derive(Deserialize, JsonSchema)]
pub struct Lease {
    #[serde(default)]
    state: Presence,
    namespace: String,
    name: String,
    #[serde(default)]
    job_id: String,
    /// Seconds until it expires if the job is killed. Default 60.
    duration: Option<f64>,
    /// Seconds to wait for a job that holds it. Default 0.
    #[serde(default)]
    patience: f64,
}

pub fn lease(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, hub): (Lease, _) = (call.parse()?, call.cluster()?);
    let key = format!("{} {}/{}", hub.url(), wanted.namespace, wanted.name);
    if wanted.state == Presence::Absent {
        held_locks::release(&key);
    } else if call.mode != Mode::Apply {
        let held = hub
            .collection(LEASE.0, LEASE.1, Some(&wanted.namespace))?
            .get(&wanted.name)?
            .filter(|lease| !is_abandoned(lease));
        held.inspect(|lease| {
            call.journal.report(Effect::Deferred(format!(
                "the Lease {} (now: held by {})",
                wanted.name, lease["spec"]["holderIdentity"]
            )))
        });
    } else {
        let job = format!("job-{}", Some(wanted.job_id.trim()).filter(|id| !id.is_empty()).unwrap_or("unknown"));
        let mut metadata = map! { "labels" => map! { "osac.openshift.io/aap-job-id" => &job } };
        // OSAC's jobs know nothing of expiry. For them, a killed job's lease goes with its Pod.
        if let [Some(namespace), Some(name), Some(uid)] =
            ["POD_NAMESPACE", "POD_NAME", "POD_UID"].map(|name| call.environment().first(&[name]))
            && namespace == wanted.namespace
        {
            metadata.extend(map! { "ownerReferences" => vec![map! { "apiVersion" => "v1", "kind" => "Pod", "name" => name, "uid" => uid }] });
        }
        let duration = seconds(wanted.duration.unwrap_or(60.0)).max(Duration::from_secs(1));
        let terms = Terms {
            holder: &format!("rackwright-{job}"),
            metadata,
            duration,
            patience: seconds(wanted.patience),
            ..Terms::brief(&wanted.namespace, &wanted.name)
        };
        held_locks::hold(key, hub.lock(&call.gate.permit_upkeep(), &terms)?);
    }
    Ok(Map::new())
}

/// Adds or removes one finalizer, by compare-and-swap. An object that does not exist is passed over.
#[derive(Deserialize, JsonSchema)]
pub struct Finalizer {
    #[serde(default)]
    state: Presence,
    finalizer: String,
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: String,
}

pub fn finalizer(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Finalizer = call.parse()?;
    let (objects, own) = (
        call.cluster()?.collection(&wanted.api_version, &wanted.kind, wanted.namespace.as_deref())?,
        Value::from(&wanted.finalizer),
    );
    Object::revise(call, &objects, &wanted.name, move |live| {
        let mut finalizers = live["metadata"]["finalizers"].listed();
        match wanted.state {
            Presence::Present if live["metadata"]["deletionTimestamp"].truthy() => {
                return Err(format!("the {} {} is being deleted", live["kind"], live["metadata"]["name"]).into());
            }
            Presence::Present => finalizers.extend((!finalizers.contains(&own)).then(|| own.clone())),
            Presence::Absent => finalizers.retain(|other| *other != own),
        }
        Ok(map! { "metadata" => map! { "finalizers" => Some(finalizers).filter(|left| !left.is_empty()) } })
    })?;
    Ok(Map::new())
}
