//! What keeps a cluster's jobs apart, and its order in place until they are done: a lease and a finalizer.

use std::time::Duration;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Effect, Mode, ModuleCall, Result};
use rackwright_clients::held_locks;
use rackwright_clients::kubernetes::{Cluster, LEASE, Lock, Terms, is_abandoned};
use rackwright_core::Environment;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

/// Takes a Lease that OSAC's own jobs also respect, or releases it. The end of the run releases it too.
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
    let wanted: Lease = call.parse()?;
    let hub = call.cluster()?;
    let key = format!("{} {}/{}", hub.url(), wanted.namespace, wanted.name);
    if wanted.state == Presence::Absent {
        held_locks::release(&key);
    } else if call.mode == Mode::Apply {
        held_locks::hold(key, wanted.take(call, &hub)?);
    } else {
        wanted.note_holder(call, &hub)?;
    }
    Ok(Map::new())
}

impl Lease {
    fn take(&self, call: &ModuleCall<'_>, hub: &Cluster) -> Result<Lock> {
        let job = format!("job-{}", Some(self.job_id.trim()).filter(|id| !id.is_empty()).unwrap_or("unknown"));
        let mut metadata = map! { "labels" => map! { "osac.openshift.io/aap-job-id" => &job } };
        // OSAC's jobs know nothing of expiry. For them, a killed job's lease goes with its Pod.
        if let Some(pod) = self.own_pod(&call.environment()) {
            metadata.set("ownerReferences", vec![pod]);
        }
        let terms = Terms {
            holder: &format!("rackwright-{job}"),
            metadata,
            duration: seconds(self.duration.unwrap_or(60.0)).max(Duration::from_secs(1)),
            patience: seconds(self.patience),
            ..Terms::brief(&self.namespace, &self.name)
        };
        Ok(hub.lock(&call.gate.permit_upkeep(), &terms)?)
    }

    /// A reference to the Pod that the job runs in, if that can own the Lease.
    fn own_pod(&self, environment: &Environment) -> Option<Map> {
        if environment.first(&["POD_NAMESPACE"])? != self.namespace {
            return None;
        }
        let name = environment.first(&["POD_NAME"])?;
        let uid = environment.first(&["POD_UID"])?;
        Some(map! { "apiVersion" => "v1", "kind" => "Pod", "name" => name, "uid" => uid })
    }

    fn note_holder(&self, call: &ModuleCall<'_>, hub: &Cluster) -> Result<()> {
        let found = hub.collection(LEASE.0, LEASE.1, Some(&self.namespace))?.get(&self.name)?;
        if let Some(lease) = found.filter(|lease| !is_abandoned(lease)) {
            let holder = &lease["spec"]["holderIdentity"];
            call.journal.report(Effect::Deferred(format!("the Lease {} (now: held by {holder})", self.name)));
        }
        Ok(())
    }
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
    let objects = call.cluster()?.collection(&wanted.api_version, &wanted.kind, wanted.namespace.as_deref())?;
    let own = Value::from(&wanted.finalizer);
    Object::revise(call, &objects, &wanted.name, move |live| {
        let mut finalizers = live["metadata"]["finalizers"].listed();
        match wanted.state {
            Presence::Present if live["metadata"]["deletionTimestamp"].truthy() => {
                return Err(format!("the {} {} is being deleted", live["kind"], live["metadata"]["name"]).into());
            }
            Presence::Present if finalizers.contains(&own) => {}
            Presence::Present => finalizers.push(own.clone()),
            Presence::Absent => finalizers.retain(|other| *other != own),
        }
        Ok(map! { "metadata" => map! { "finalizers" => Some(finalizers).filter(|left| !left.is_empty()) } })
    })?;
    Ok(Map::new())
}
