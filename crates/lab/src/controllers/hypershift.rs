//! HyperShift on the Agent platform: a control plane for each HostedCluster, and approved Agents as its nodes.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::client::Client;
use super::hosts;
use super::hub::Hub;
use super::objects::{AGENT_API, name_of, object};
use crate::json::ValueExt;
use crate::kubernetes::{self, Cluster};
use crate::runtime::Runtime;
use crate::tap::Tap;

const HYPERSHIFT_API: &str = "hypershift.openshift.io/v1beta1";
const FINALIZER: &str = "hypershift.openshift.io/finalizer";
/// On an Agent: the namespace of its control plane, or empty.
const BOUND_LABEL: &str = "agent-install.openshift.io/clusterdeployment-namespace";
/// On an Agent: its NodePool.
const POOL_LABEL: &str = "agentMachineRef";
/// In the namespace of a control plane. It leads to the guest over the hub's service network.
const INNER_KUBECONFIG: &str = "service-network-admin-kubeconfig";
/// Of the first guest's API. Each further one gets the next.
const FIRST_API_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 20, 0, 15);

pub struct HyperShift {
    runtime: Runtime,
    tap: Tap,
    /// By the namespace of their control plane.
    pub guests: BTreeMap<String, Guest>,
}

pub struct Guest {
    pub cluster: Cluster,
    pub client: Client,
}

/// A HostedCluster, and what belongs to it.
struct Hosted {
    object: Value,
    namespace: String,
    /// The namespace of its control plane.
    plane: String,
    kubeconfig_secret: String,
    pools: Vec<Value>,
}

impl Hosted {
    fn read(hub: &Client, object: Value) -> io::Result<Self> {
        let namespace = object["metadata"]["namespace"].text();
        let name = name_of(&object);
        let mut pools = hub.list(HYPERSHIFT_API, "NodePool", Some(&namespace))?;
        pools.retain(|pool| pool["spec"]["clusterName"] == name);
        let plane = format!("{namespace}-{name}");
        Ok(Self { object, namespace, plane, kubeconfig_secret: format!("{name}-admin-kubeconfig"), pools })
    }
}

impl HyperShift {
    pub fn new(runtime: &Runtime, tap: &Tap) -> Self {
        Self { runtime: runtime.clone(), tap: tap.clone(), guests: BTreeMap::new() }
    }

    pub fn host_clusters(&mut self, hub: &Hub) -> io::Result<()> {
        for object in hub.own(HYPERSHIFT_API, "HostedCluster")? {
            // One without a platform is part of the site's scenery.
            if !object["spec"]["platform"].is_set() {
                continue;
            }
            let hosted = Hosted::read(&hub.client, object)?;
            if hosted.object["metadata"]["deletionTimestamp"].is_set() {
                self.tear_down(&hub.client, &hosted)?;
            } else {
                self.keep_up(&hub.client, &hosted)?;
            }
        }
        Ok(())
    }

    fn keep_up(&mut self, hub: &Client, hosted: &Hosted) -> io::Result<()> {
        if !self.guests.contains_key(&hosted.plane) {
            hub.patch(&hosted.object, json!({"metadata": {"finalizers": [FINALIZER]}}))?;
            self.start_control_plane(hub, hosted)?;
        }
        hub.set_status(&hosted.object, json!({"kubeconfig": {"name": hosted.kubeconfig_secret}}))?;
        let members = self.bind_agents(hub, hosted, &hosted.pools)?;
        if let Some(guest) = self.guests.get(&hosted.plane) {
            for agent in &members {
                guest.client.ensure(&node_of(agent))?;
            }
        }
        Ok(())
    }

    fn tear_down(&mut self, hub: &Client, hosted: &Hosted) -> io::Result<()> {
        self.bind_agents(hub, hosted, &[])?;
        hub.remove(&object("v1", "Service", Some(&hosted.plane), "kube-apiserver", json!({})))?;
        hub.remove(&object("v1", "Secret", Some(&hosted.namespace), &hosted.kubeconfig_secret, json!({})))?;
        hub.remove(&object("v1", "Secret", Some(&hosted.plane), INNER_KUBECONFIG, json!({})))?;
        for pool in &hosted.pools {
            hub.remove(pool)?;
        }
        self.guests.remove(&hosted.plane);
        hub.patch(&hosted.object, json!({"metadata": {"finalizers": null}}))
    }

    fn start_control_plane(&mut self, hub: &Client, hosted: &Hosted) -> io::Result<()> {
        let cluster = kubernetes::serve(&self.runtime, &self.tap, "guest", &objects_of_new_guest())?;
        let address = Ipv4Addr::from_bits(FIRST_API_ADDRESS.to_bits() + self.guests.len() as u32);
        let service = json!({
            "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]},
            "status": {"loadBalancer": {"ingress": [{"ip": address.to_string()}]}},
        });
        hub.ensure(&object("v1", "Namespace", None, &hosted.plane, json!({})))?;
        hub.ensure(&object("v1", "Service", Some(&hosted.plane), "kube-apiserver", service))?;
        hub.ensure(&cluster.kubeconfig_secret(&hosted.namespace, &hosted.kubeconfig_secret))?;
        hub.ensure(&cluster.kubeconfig_secret(&hosted.plane, INNER_KUBECONFIG))?;
        let client = Client::of_simulated(&self.runtime, &cluster)?;
        self.guests.insert(hosted.plane.clone(), Guest { cluster, client });
        Ok(())
    }

    /// Fills `pools`, and lets the cluster's other Agents go. Gives those that are its members afterwards.
    fn bind_agents(&self, hub: &Client, hosted: &Hosted, pools: &[Value]) -> io::Result<Vec<Value>> {
        let agent_namespace = hosted.object["spec"]["platform"]["agent"]["agentNamespace"].as_str();
        let agents = hub.list(AGENT_API, "Agent", agent_namespace)?;
        let mut members = Vec::new();
        for pool in pools {
            let chosen = members_of(pool, &agents);
            for agent in &chosen {
                hub.patch(agent, binding(&hosted.plane, Some(&name_of(pool))))?;
            }
            hub.set_status(pool, json!({"replicas": chosen.len()}))?;
            members.extend(chosen);
        }
        // A node is drained before its Agent is let go.
        if let Some(guest) = self.guests.get(&hosted.plane) {
            remove_other_nodes(&guest.client, &members)?;
        }
        for agent in &agents {
            if *label(agent, BOUND_LABEL) == hosted.plane && !members.contains(agent) {
                hub.patch(agent, binding("", None))?;
            }
        }
        Ok(members)
    }
}

fn label<'a>(agent: &'a Value, key: &str) -> &'a Value {
    &agent["metadata"]["labels"][key]
}

/// A patch for an Agent.
fn binding(plane: &str, pool: Option<&str>) -> Value {
    json!({"metadata": {"labels": {BOUND_LABEL: plane, POOL_LABEL: pool}}})
}

/// As many as the pool asks for: first those that it has, then free ones that it selects.
fn members_of(pool: &Value, agents: &[Value]) -> Vec<Value> {
    let name = name_of(pool);
    let wanted_labels = &pool["spec"]["platform"]["agent"]["agentLabelSelector"]["matchLabels"];
    let is_selected = |agent: &&Value| wanted_labels.entries().all(|(key, value)| *label(agent, key) == value.text());
    let is_free = |agent: &&Value| agent["spec"]["approved"].is_set() && !label(agent, BOUND_LABEL).is_set();
    let bound = agents.iter().filter(|agent| *label(agent, POOL_LABEL) == name);
    let free = agents.iter().filter(is_selected).filter(is_free);
    let replicas = pool["spec"]["replicas"].as_i64().unwrap_or(0);
    bound.chain(free).take(replicas as usize).cloned().collect()
}

fn with_condition(kind: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": "True"}]}})
}

fn objects_of_new_guest() -> [Value; 4] {
    let pod = json!({"metadata": {"labels": {"app": "konnectivity-agent"}}, "status": {"phase": "Running"}});
    [
        object("v1", "Namespace", None, "kube-system", json!({})),
        object("v1", "Namespace", None, "openshift-ingress", json!({})),
        object("config.openshift.io/v1", "ClusterOperator", None, "network", with_condition("Available")),
        object("v1", "Pod", Some("kube-system"), "konnectivity-agent", pod),
    ]
}

fn node_name(agent: &Value) -> String {
    agent["spec"]["hostname"].as_str().map_or_else(|| name_of(agent), str::to_owned)
}

fn node_of(agent: &Value) -> Value {
    let name = node_name(agent);
    let gateway = format!(r#"{{"default": {{"next-hop": "10.40.0.{}"}}}}"#, hosts::number_of(&name));
    let metadata = json!({
        "labels": {"node-role.kubernetes.io/worker": "", "kubernetes.io/hostname": name},
        "annotations": {"k8s.ovn.org/l3-gateway-config": gateway},
    });
    object("v1", "Node", None, &name, with_condition("Ready").extended(json!({"metadata": metadata})))
}

fn remove_other_nodes(guest: &Client, members: &[Value]) -> io::Result<()> {
    for node in guest.list("v1", "Node", None)? {
        if !members.iter().any(|agent| node_name(agent) == name_of(&node)) {
            guest.remove(&node)?;
        }
    }
    Ok(())
}
