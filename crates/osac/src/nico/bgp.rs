//! MetalLB's BGP peers in a guest cluster: each worker peers with its own DPU.

use std::net::IpAddr;
use std::num::NonZeroU32;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object, condition_status};
use rackwright_ansible::modules::{Change, Failure, Mode, ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::runtime::{self, seconds};
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Map, Value, digest, json, map};
use schemars::JsonSchema;
use serde::Deserialize;

const NAMESPACE: &str = "metallb-system";
/// It may run pods on the host's network.
const PROBE_NAMESPACE: &str = "kube-system";
const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
/// `<node UID>/<ASN>`: what the node's metadata service said, so that it is asked once.
const DISCOVERED: &str = "rackwright.osac.openshift.io/discovered-asn";

/// Gives each worker of a guest cluster a BGPPeer for its gateway, and removes those of workers that have left.
#[derive(Deserialize, JsonSchema)]
pub struct Peers {
    local_asn: NonZeroU32,
    /// One number, or a map by node. A node without one asks its own metadata service, from a short-lived Pod.
    peer_asn: Option<Value>,
    metadata_url: String,
    /// An image that has curl.
    probe_image: String,
    /// How many Ready workers to wait for.
    workers: usize,
    /// Seconds, for each wait.
    timeout: f64,
    /// Only check the numbers.
    #[serde(default)]
    check_only: bool,
}

fn asn_in(value: &Value, source: &str) -> Result<u32> {
    Ok(value
        .to_string()
        .trim()
        .parse::<NonZeroU32>()
        .map_err(|_| format!("{source} is {:.60?}, which is no ASN", value.to_string()))?
        .get())
}

fn gateway_of(node: &Value) -> Option<IpAddr> {
    let gateways = json::parse(node["metadata"]["annotations"]["k8s.ovn.org/l3-gateway-config"].as_str()?).ok()?;
    let first = gateways.as_map()?.values().next()?;
    first.get("next-hop").cloned().or(first["next-hops"].listed().into_iter().next())?.as_str()?.parse().ok()
}

pub fn bgp_peers(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Peers = call.parse()?;
    let given = wanted.peer_asn.clone().filter(|given| given.as_str() != Some("")).unwrap_or_default();
    given
        .as_map()
        .map_or(given.listed(), |by_node| by_node.values().cloned().collect())
        .iter()
        .try_for_each(|asn| asn_in(asn, "nico_peer_asn").map(drop))?;
    if wanted.check_only {
        return Ok(Map::new());
    }
    let foresee = |count: usize| {
        let spec = map! { "myASN" => wanted.local_asn.get(), "peerASN" => Value::unknown("the workers"), "peerAddress" => Value::unknown("the workers") };
        let change = Change::between("BGPPeer", UNKNOWN, UNKNOWN, Value::Null, map! { "spec" => spec }.into());
        change
            .iter()
            .cycle()
            .take(count)
            .try_for_each(|change| call.journal.announce(change.clone()))
            .map(|()| Map::new())
    };
    let Some(guest) = call.guest()? else { return foresee(wanted.workers) };
    let selector = Selector::labelled("node-role.kubernetes.io/worker");
    let is_ready = |node: &&Value| condition_status(node, "Ready", "True", None).is_ok() && gateway_of(node).is_some();
    let outcome = guest.wait_for(("v1", "Node", None), &selector, seconds(wanted.timeout), |nodes| {
        match nodes.iter().filter(is_ready).count() {
            ready if ready < wanted.workers => Err(format!("{ready} are Ready and have a gateway")),
            _ => Ok(()),
        }
    })?;
    call.waiter().waited(&format!("{} workers", wanted.workers), wanted.timeout, outcome)?;
    let nodes = guest.collection("v1", "Node", None)?.list(&selector)?;
    let peers = guest.collection("metallb.io/v1beta2", "BGPPeer", Some(NAMESPACE))?;
    let present = peers.list(&Selector::default())?;
    for peer in &present {
        let name = peer["metadata"]["name"].to_string();
        let is_of_a_gone_node = |node: &str| {
            peer["spec"]["nodeSelectors"] == selectors_of(node)
                && nodes.iter().all(|own| own["metadata"]["name"].as_str() != Some(node))
        };
        if name.strip_prefix("peer-").is_some_and(is_of_a_gone_node) {
            Object::remove(call, &peers, &name)?;
        }
    }
    // A node that is down keeps the peer that it has.
    for (node, gateway) in nodes.iter().filter(is_ready).filter_map(|node| Some((node, gateway_of(node)?))) {
        let (node_name, uid) = (node["metadata"]["name"].to_string(), node["metadata"]["uid"].to_string());
        let mut metadata = map! { "name" => format!("peer-{node_name}") };
        let peer = present.iter().find(|peer| Some(&peer["metadata"]["name"]) == metadata.get("name"));
        let known = peer.and_then(|peer| {
            peer["metadata"]["annotations"][DISCOVERED]
                .as_str()?
                .strip_prefix(&uid)?
                .strip_prefix('/')?
                .parse::<u32>()
                .ok()
        });
        let asn: Value = match if given.as_map().is_some() { &given[&node_name] } else { &given } {
            Value::Null => {
                let asn =
                    known.map_or_else(|| ask_node(call, &guest, &wanted, &node_name), |known| Ok(known.into()))?;
                let note = asn.waits_on().map_or_else(|| format!("{uid}/{asn}").into(), Value::unknown);
                metadata.extend(map! { "annotations" => map! { DISCOVERED => note } });
                asn
            }
            given => asn_in(given, "nico_peer_asn")?.into(),
        };
        let spec = map! { "myASN" => wanted.local_asn.get(), "peerASN" => asn, "peerAddress" => gateway.to_string(), "nodeSelectors" => selectors_of(&node_name) };
        Object::ensure(call, &peers, map! { "metadata" => metadata, "spec" => spec })?;
    }
    foresee(wanted.workers.saturating_sub(nodes.iter().filter(is_ready).count()))
}

fn selectors_of(node: &str) -> Value {
    vec![map! { "matchExpressions" => vec![map! { "key" => HOSTNAME_LABEL, "operator" => "In", "values" => vec![node] }] }].into()
}

/// The reply comes back as the Pod's termination message. The Pod is a means of reading, like a login, so it is no
/// change; a dry run does not make it.
fn ask_node(call: &ModuleCall<'_>, guest: &Cluster, wanted: &Peers, node: &str) -> Result<Value> {
    let what = format!("the metadata service of the node {node}");
    if call.mode != Mode::Apply {
        return Ok(Value::unknown(format!("a short-lived Pod that asks {what}")));
    }
    let (pods, permit) = (guest.collection("v1", "Pod", Some(PROBE_NAMESPACE))?, call.gate.permit_upkeep());
    let (name, at_once) = (
        format!("rackwright-asn-{:.12}", digest("sha256", node.as_bytes())?),
        map! { "gracePeriodSeconds" => 0 }.into(),
    );
    let command = [
        "curl",
        "-fsS",
        "--noproxy",
        "*",
        "--max-time",
        "10",
        "--retry",
        "3",
        "-o",
        "/dev/termination-log",
        "--url",
        wanted.metadata_url.trim(),
    ];
    let container = map! { "name" => "ask", "image" => &wanted.probe_image, "command" => command.to_vec(), "terminationMessagePolicy" => "FallbackToLogsOnError" };
    let spec = map! {
        "nodeName" => node, "hostNetwork" => true, "restartPolicy" => "Never", "automountServiceAccountToken" => false,
        "tolerations" => vec![map! { "operator" => "Exists" }], "containers" => vec![container],
    };
    let pod = map! { "apiVersion" => "v1", "kind" => "Pod", "metadata" => map! { "name" => &name }, "spec" => spec };
    let pod = Value::from(pod);
    let make_it = |exist: bool| {
        let mut pauses = call.gate.pauses();
        loop {
            let written = if exist {
                pods.create(&permit, &pod).map(drop)
            } else {
                pods.delete(&permit, &name, &at_once).map(drop)
            };
            let Err(error) = written else { return Ok::<_, Failure>(()) };
            if error.fault.calls_for_a_fresh_look() && pods.get(&name)?.is_some() == exist {
                return Ok(());
            }
            runtime::sleep(pauses.next().filter(|_| error.fault.may_pass()).ok_or(error)?)?;
        }
    };
    // One that a killed job left would give an old answer.
    if pods.get(&name)?.is_some() {
        make_it(false)?;
    }
    make_it(true)?;
    let outcome = guest.wait_for(
        ("v1", "Pod", Some(PROBE_NAMESPACE)),
        &Selector::named(&name),
        seconds(wanted.timeout),
        |found| {
            let status = &found.first().ok_or("its Pod has disappeared")?["status"];
            let state = status["containerStatuses"].listed().pop().unwrap_or_default()["state"].clone();
            state.get("terminated").cloned().ok_or_else(|| {
                format!(
                    "its Pod is {}",
                    state["waiting"]["reason"].as_str().or(status["phase"].as_str()).unwrap_or("Pending")
                )
            })
        },
    );
    runtime::despite_stop(|| make_it(false))?;
    let ended = call.waiter().waited(&what, wanted.timeout, outcome?)?.unwrap_or_default();
    if ended["exitCode"] != 0.into() {
        return Err(format!(
            "{what} did not answer: {}. Set nico_peer_asn, or check nico_metadata_url",
            ended["message"].to_string().trim()
        )
        .into());
    }
    Ok(asn_in(&ended["message"], &format!("the reply of {what}"))?.into())
}
