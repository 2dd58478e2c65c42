//! The way into a hosted cluster.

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

pub fn guest_cluster(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, hub): (GuestCluster, _) = (call.parse()?, call.cluster()?);
    let key = format!("{} {}/{}", hub.url(), wanted.namespace, wanted.name);
    let sighting = cache::client(&key, || Ok(Sighting::default()))?;
    if wanted.look_ahead {
        call.in_background(move || look_ahead(&hub.impatient(), &wanted, &sighting));
        return Ok(Map::new());
    }
    let seen = sighting.lock().take().filter(|(at, _)| at.elapsed() < SIGHTING_HOLDS_FOR);
    let kubeconfig = match seen {
        Some((_, kubeconfig)) => Some(kubeconfig),
        None => await_guest(&hub, &wanted.name, &wanted.namespace, wanted.timeout, &|what, outcome| {
            call.waiter().waited(what, wanted.timeout, outcome)
        })?,
    };
    let later = || Value::unknown(format!("the kubeconfig of the cluster {}", wanted.name));
    Ok(map! { "kubeconfig" => kubeconfig.unwrap_or_else(later) })
}

fn look_ahead(hub: &Cluster, wanted: &GuestCluster, sighting: &Sighting) -> Result<()> {
    let ready = await_guest(hub, &wanted.name, &wanted.namespace, 0.0, &|_, outcome| Ok(Some(outcome?)))?;
    if let Some(kubeconfig) = ready {
        *sighting.lock() = Some((Instant::now(), kubeconfig.clone()));
        hub.guest(&kubeconfig)?.find_each(&wanted.definitions);
    }
    Ok(())
}

/// Judges the end of a wait for something. `None` gives up on the guest.
type Judge<'a> = dyn Fn(&str, Waited<Value>) -> Result<Option<Value>> + 'a;

/// Gives the guest's kubeconfig.
fn await_guest(hub: &Cluster, name: &str, namespace: &str, timeout: f64, judge: &Judge<'_>) -> Result<Option<Value>> {
    let wait = |cluster: &Cluster,
                kind: (&str, &str, Option<&str>),
                selector: Selector,
                check: &dyn Fn(&[Value]) -> Waited<Value>| {
        let what =
            format!("{} {selector}{}", kind.1, kind.2.map(|namespace| format!(" in {namespace}")).unwrap_or_default());
        judge(&what, cluster.wait_for(kind, &selector, seconds(timeout), check)?)
    };
    let field = |value: &Value, lack: &str| Some(value.clone()).filter(Value::truthy).ok_or_else(|| lack.to_owned());
    let Some(secret_name) =
        wait(hub, (HYPERSHIFT_API, "HostedCluster", Some(namespace)), Selector::named(name), &|found| {
            field(&only(found)?["status"]["kubeconfig"]["name"], "its status names no kubeconfig")
        })?
    else {
        return Ok(None);
    };
    let Some(encoded) =
        wait(hub, ("v1", "Secret", Some(namespace)), Selector::named(&secret_name.to_string()), &|found| {
            field(&only(found)?["data"]["kubeconfig"], "it has no key `kubeconfig`")
        })?
    else {
        return Ok(None);
    };

    let text = base64::engine::general_purpose::STANDARD
        .decode(encoded.to_string())
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let parsed = text.and_then(|text| yaml::parse_data(&text).ok()?.pop()).filter(|parsed| parsed.as_map().is_some());
    let kubeconfig = secret::mark_by_name(
        "",
        &parsed.ok_or_else(|| format!("the Secret {namespace}/{secret_name} does not hold a kubeconfig"))?,
    );
    let guest = hub.guest(&kubeconfig)?;
    let network = wait(&guest, CLUSTER_OPERATORS, Selector::named("network"), &|found| {
        condition_status(only(found)?, "Available", "True", None).map(Value::from)
    })?;
    if network.is_none() {
        return Ok(None);
    }
    wait(&guest, ("v1", "Pod", Some("kube-system")), Selector::labelled("app=konnectivity-agent"), &|pods| {
        let phases: Vec<_> = pods.iter().map(|pod| &pod["status"]["phase"]).collect();
        if phases.contains(&&"Running".into()) {
            Ok(Value::Null)
        } else {
            Err(format!("none is Running; their phases are {phases:?}"))
        }
    })?;
    Ok(Some(kubeconfig))
}
