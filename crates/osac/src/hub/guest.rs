//! The way into a hosted cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use parking_lot::Mutex;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, condition_status};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::cache;
use rackwright_clients::kubernetes::{Cluster, Selector, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map, secret, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::hosted::{CLUSTER_OPERATORS, HYPERSHIFT_API, only};

const SIGHTING_HOLDS_FOR: Duration = Duration::from_secs(5);

/// Waits until a hosted cluster has a kubeconfig, a working network, and pods that reach its API. Gives `kubeconfig`.
#[derive(Deserialize, JsonSchema)]
pub struct GuestCluster {
    name: String,
    namespace: String,
    /// Seconds, for each of the four waits.
    timeout: f64,
    /// Only start one look in the background. If the guest is ready, a call in the next seconds need not look again.
    #[serde(default)]
    look_ahead: bool,
    /// With `look_ahead`: objects whose kinds to look up in the guest.
    #[serde(default)]
    definitions: Vec<Value>,
}

/// When a look ahead found the guest ready, and its kubeconfig.
type Sighting = Mutex<Option<(Instant, Value)>>;

fn sighting_of(hub: &Cluster, wanted: &GuestCluster) -> Result<Arc<Sighting>> {
    let key = format!("{} {}/{}", hub.url(), wanted.namespace, wanted.name);
    Ok(cache::client(&key, || Ok(Sighting::default()))?)
}

pub fn guest_cluster(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: GuestCluster = call.parse()?;
    if wanted.look_ahead {
        return read_guest_ahead(call);
    }
    let hub = call.cluster()?;
    let seen = sighting_of(&hub, &wanted)?.lock().take();
    let kubeconfig = match seen {
        Some((at, kubeconfig)) if at.elapsed() < SIGHTING_HOLDS_FOR => Some(kubeconfig),
        _ => {
            let judge = |what: &str, outcome| call.waiter().waited(what, wanted.timeout, outcome);
            Watch { timeout: wanted.timeout, judge: &judge }.await_guest(&hub, &wanted)?
        }
    };
    let later = || Value::unknown(format!("the kubeconfig of the cluster {}", wanted.name));
    Ok(map! { "kubeconfig" => kubeconfig.unwrap_or_else(later) })
}

/// Starts one look in the background. If the guest is ready, [`guest_cluster`] need not look again for some seconds.
pub fn read_guest_ahead(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: GuestCluster = call.parse()?;
    let hub = call.cluster()?;
    let sighting = sighting_of(&hub, &wanted)?;
    call.in_background(move || look_once(&hub.impatient(), &wanted, &sighting));
    Ok(Map::new())
}

fn look_once(hub: &Cluster, wanted: &GuestCluster, sighting: &Sighting) -> Result<()> {
    let watch = Watch { timeout: 0.0, judge: &|_, outcome| Ok(Some(outcome?)) };
    if let Some(kubeconfig) = watch.await_guest(hub, wanted)? {
        *sighting.lock() = Some((Instant::now(), kubeconfig.clone()));
        hub.guest(&kubeconfig)?.find_each(&wanted.definitions);
    }
    Ok(())
}

/// Judges the end of a wait for something. `None` gives up on the guest.
type Judge<'a> = dyn Fn(&str, Waited<Value>) -> Result<Option<Value>> + 'a;

/// How long to wait for each thing, and what to make of a wait that ends unmet.
struct Watch<'a> {
    timeout: f64,
    judge: &'a Judge<'a>,
}

impl Watch<'_> {
    /// Gives the guest's kubeconfig.
    fn await_guest(&self, hub: &Cluster, wanted: &GuestCluster) -> Result<Option<Value>> {
        let Some(kubeconfig) = self.await_kubeconfig(hub, wanted)? else { return Ok(None) };
        let guest = hub.guest(&kubeconfig)?;
        if self.wait(&guest, CLUSTER_OPERATORS, Selector::named("network"), is_available)?.is_none() {
            return Ok(None);
        }
        let pods = ("v1", "Pod", Some("kube-system"));
        self.wait(&guest, pods, Selector::labelled("app=konnectivity-agent"), one_is_running)?;
        Ok(Some(kubeconfig))
    }

    fn await_kubeconfig(&self, hub: &Cluster, wanted: &GuestCluster) -> Result<Option<Value>> {
        let namespace = wanted.namespace.as_str();
        let clusters = (HYPERSHIFT_API, "HostedCluster", Some(namespace));
        let secret_name = self.wait(hub, clusters, Selector::named(&wanted.name), |found| {
            if_set(&only(found)?["status"]["kubeconfig"]["name"], "its status names no kubeconfig")
        })?;
        let Some(secret_name) = secret_name else { return Ok(None) };

        let secrets = ("v1", "Secret", Some(namespace));
        let encoded = self.wait(hub, secrets, Selector::named(&secret_name.to_string()), |found| {
            if_set(&only(found)?["data"]["kubeconfig"], "it has no key `kubeconfig`")
        })?;
        let Some(encoded) = encoded else { return Ok(None) };

        let kubeconfig = kubeconfig_in(&encoded)
            .ok_or_else(|| format!("the Secret {namespace}/{secret_name} does not hold a kubeconfig"))?;
        Ok(Some(kubeconfig))
    }

    fn wait(
        &self,
        cluster: &Cluster,
        watched: (&str, &str, Option<&str>),
        selector: Selector,
        check: impl Fn(&[Value]) -> Waited<Value>,
    ) -> Result<Option<Value>> {
        let what = match watched {
            (_, kind, Some(namespace)) => format!("{kind} {selector} in {namespace}"),
            (_, kind, None) => format!("{kind} {selector}"),
        };
        let outcome = cluster.wait_for(watched, &selector, seconds(self.timeout), check)?;
        (self.judge)(&what, outcome)
    }
}

fn if_set(field: &Value, lack: &str) -> Waited<Value> {
    if field.truthy() { Ok(field.clone()) } else { Err(lack.to_owned()) }
}

/// From an entry of a Secret's data.
pub fn kubeconfig_in(encoded: &Value) -> Option<Value> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded.to_string()).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let parsed = yaml::parse_data(&text).ok()?.pop()?;
    parsed.as_map().is_some().then(|| secret::mark_by_name("", &parsed))
}

fn is_available(operators: &[Value]) -> Waited<Value> {
    condition_status(only(operators)?, "Available", "True", None)?;
    Ok(Value::Null)
}

fn one_is_running(pods: &[Value]) -> Waited<Value> {
    let phases: Vec<_> = pods.iter().map(|pod| &pod["status"]["phase"]).collect();
    if phases.iter().any(|phase| phase.as_str() == Some("Running")) {
        return Ok(Value::Null);
    }
    Err(format!("none is Running; their phases are {phases:?}"))
}
