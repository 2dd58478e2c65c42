//! MetalLB's BGP peers in a guest cluster: each worker peers with its own DPU.

mod asn;

use std::net::IpAddr;
use std::num::NonZeroU32;

use asn::{Probe, asn_in};
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object, condition_status};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::runtime::seconds;
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Map, MapExt, Value, json, map};
use schemars::JsonSchema;
use serde::Deserialize;

const NAMESPACE: &str = "metallb-system";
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

/// A node that is Ready and has a gateway.
struct Worker {
    name: String,
    uid: String,
    gateway: IpAddr,
}

impl Worker {
    fn of(node: &Value) -> Option<Self> {
        condition_status(node, "Ready", "True", None).ok()?;
        let metadata = &node["metadata"];
        Some(Self { name: metadata["name"].to_string(), uid: metadata["uid"].to_string(), gateway: gateway_of(node)? })
    }

    fn peer_name(&self) -> String {
        format!("peer-{}", self.name)
    }

    /// What its peer notes that this very node's metadata service said.
    fn noted_asn(&self, peers: &[Value]) -> Option<u32> {
        let peer = peers.iter().find(|peer| peer["metadata"]["name"].as_str() == Some(&self.peer_name()))?;
        let note = peer["metadata"]["annotations"][DISCOVERED].as_str()?;
        note.strip_prefix(&self.uid)?.strip_prefix('/')?.parse().ok()
    }
}

fn gateway_of(node: &Value) -> Option<IpAddr> {
    let gateways = json::parse(node["metadata"]["annotations"]["k8s.ovn.org/l3-gateway-config"].as_str()?).ok()?;
    let first = gateways.as_map()?.values().next()?;
    let next_hop = first.get("next-hop").cloned().or_else(|| first["next-hops"].listed().into_iter().next())?;
    next_hop.as_str()?.parse().ok()
}

pub fn bgp_peers(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Peers = call.parse()?;
    if wanted.check_only {
        return check_bgp_peers(call);
    }
    wanted.check_asns()?;
    let mut workers = 0;
    if let Some(guest) = call.guest()? {
        workers = wanted.converge(call, &guest)?;
    }
    // A dry run does not wait for the workers that are yet to come.
    for _ in workers..wanted.workers {
        wanted.foresee_peer(call)?;
    }
    Ok(Map::new())
}

/// Checks the numbers.
pub fn check_bgp_peers(call: &ModuleCall<'_>) -> Result<Map> {
    call.parse::<Peers>()?.check_asns()?;
    Ok(Map::new())
}

impl Peers {
    /// Null if none is given.
    fn given_asns(&self) -> &Value {
        self.peer_asn.as_ref().filter(|given| given.as_str() != Some("")).unwrap_or(&Value::Null)
    }

    fn check_asns(&self) -> Result<()> {
        let all = match self.given_asns() {
            Value::Map(by_node) => by_node.values().cloned().collect(),
            other => other.listed(),
        };
        for asn in &all {
            asn_in(asn, "nico_peer_asn")?;
        }
        Ok(())
    }

    fn foresee_peer(&self, call: &ModuleCall<'_>) -> Result<()> {
        let later = Value::unknown("the workers");
        let spec = map! { "myASN" => self.local_asn.get(), "peerASN" => &later, "peerAddress" => &later };
        if let Some(change) = Change::between("BGPPeer", UNKNOWN, UNKNOWN, Value::Null, map! { "spec" => spec }.into())
        {
            call.journal.announce(change)?;
        }
        Ok(())
    }

    /// Says how many workers it gave a peer.
    fn converge(&self, call: &ModuleCall<'_>, guest: &Cluster) -> Result<usize> {
        let nodes = self.await_nodes(call, guest)?;
        let peers = guest.collection("metallb.io/v1beta2", "BGPPeer", Some(NAMESPACE))?;
        let present = peers.list(&Selector::default())?;
        remove_peers_of_gone_nodes(call, &peers, &present, &nodes)?;
        // A node that is down keeps the peer that it has.
        let workers: Vec<_> = nodes.iter().filter_map(Worker::of).collect();
        for worker in &workers {
            Object::ensure(call, &peers, self.peer_for(call, guest, worker, &present)?)?;
        }
        Ok(workers.len())
    }

    /// Gives every node that is meant to be a worker, once enough of them are.
    fn await_nodes(&self, call: &ModuleCall<'_>, guest: &Cluster) -> Result<Vec<Value>> {
        let selector = Selector::labelled("node-role.kubernetes.io/worker");
        let outcome = guest.wait_for(("v1", "Node", None), &selector, seconds(self.timeout), |nodes| {
            let ready = nodes.iter().filter_map(Worker::of).count();
            if ready < self.workers { Err(format!("{ready} are Ready and have a gateway")) } else { Ok(()) }
        })?;
        call.waiter().waited(&format!("{} workers", self.workers), self.timeout, outcome)?;
        Ok(guest.collection("v1", "Node", None)?.list(&selector)?)
    }

    fn peer_for(&self, call: &ModuleCall<'_>, guest: &Cluster, worker: &Worker, present: &[Value]) -> Result<Map> {
        let given = match self.given_asns() {
            by_node @ Value::Map(_) => &by_node[&worker.name],
            for_all => for_all,
        };
        let mut metadata = map! { "name" => worker.peer_name() };
        let asn = if given.is_null() {
            let probe = Probe { image: &self.probe_image, url: &self.metadata_url, timeout: self.timeout };
            let asn = match worker.noted_asn(present) {
                Some(noted) => noted.into(),
                None => probe.ask(call, guest, &worker.name)?,
            };
            let note = match asn.waits_on() {
                Some(why) => Value::unknown(why),
                None => format!("{}/{asn}", worker.uid).into(),
            };
            metadata.set("annotations", map! { DISCOVERED => note });
            asn
        } else {
            asn_in(given, "nico_peer_asn")?.into()
        };
        let spec = map! {
            "myASN" => self.local_asn.get(),
            "peerASN" => asn,
            "peerAddress" => worker.gateway.to_string(),
            "nodeSelectors" => selectors_of(&worker.name),
        };
        Ok(map! { "metadata" => metadata, "spec" => spec })
    }
}

fn remove_peers_of_gone_nodes(
    call: &ModuleCall<'_>,
    peers: &Collection,
    present: &[Value],
    nodes: &[Value],
) -> Result<()> {
    for peer in present {
        let name = peer["metadata"]["name"].to_string();
        let is_of_a_gone_node = |node: &str| {
            peer["spec"]["nodeSelectors"] == selectors_of(node)
                && nodes.iter().all(|own| own["metadata"]["name"].as_str() != Some(node))
        };
        if name.strip_prefix("peer-").is_some_and(is_of_a_gone_node) {
            Object::remove(call, peers, &name)?;
        }
    }
    Ok(())
}

fn selectors_of(node: &str) -> Value {
    let is_the_node = map! { "key" => HOSTNAME_LABEL, "operator" => "In", "values" => vec![node] };
    vec![map! { "matchExpressions" => vec![is_the_node] }].into()
}
