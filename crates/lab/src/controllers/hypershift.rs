//! HyperShift on the Agent platform: a control plane for each HostedCluster, and approved Agents as its nodes.

use rackwright_clients::{Error, Result};
use rackwright_core::value::{Map, Value, map};
use rackwright_osac::hub::HYPERSHIFT_API;
use rackwright_osac::hub::agents::{AGENT_API, BOUND_LABEL, is_bound};

use super::{Api, Controllers, name_of, object};
use crate::{kubeconfig_secret, kubernetes};

const FINALIZER: &str = "hypershift.openshift.io/finalizer";
const POOL_LABEL: &str = "agentMachineRef";

fn condition(kind: &str) -> Map {
    map! { "status" => map! { "conditions" => vec![map! { "type" => kind, "status" => "True" }] } }
}

impl Controllers {
    pub(super) fn host_clusters(&mut self) -> Result<()> {
        // One without a platform is part of the site's scenery.
        for hosted in
            self.own(HYPERSHIFT_API, "HostedCluster")?.iter().filter(|hosted| hosted["spec"]["platform"].truthy())
        {
            let (namespace, name) = (hosted["metadata"]["namespace"].to_string(), name_of(hosted));
            let (plane, secret_name) = (format!("{namespace}-{name}"), format!("{name}-admin-kubeconfig"));
            let mut pools = self.hub.list(HYPERSHIFT_API, "NodePool", Some(&namespace))?;
            pools.retain(|pool| pool["spec"]["clusterName"].as_str() == Some(&name));
            if hosted["metadata"]["deletionTimestamp"].truthy() {
                self.bind_agents(hosted, &plane, &[])?;
                let made = [
                    object("v1", "Service", Some(&plane), "kube-apiserver", Map::new()),
                    object("v1", "Secret", Some(&namespace), &secret_name, Map::new()),
                ];
                made.iter().chain(&pools).try_for_each(|made| self.hub.remove(made))?;
                self.guests.remove(&plane);
                self.hub.patch(hosted, map! { "metadata" => map! { "finalizers" => Value::Null } })?;
                continue;
            }
            if !self.guests.contains_key(&plane) {
                self.hub.patch(hosted, map! { "metadata" => map! { "finalizers" => vec![FINALIZER] } })?;
                self.start_control_plane(&plane, (&namespace, &secret_name))?;
            }
            self.hub.set_status(hosted, map! { "kubeconfig" => map! { "name" => secret_name } })?;
            let nodes = self.bind_agents(hosted, &plane, &pools)?;
            self.guests.get(&plane).map_or(Ok(()), |(_, guest)| keep_nodes(guest, &nodes))?;
        }
        Ok(())
    }

    fn start_control_plane(&mut self, plane: &str, secret: (&str, &str)) -> Result<()> {
        let agent = map! { "metadata" => map! { "labels" => map! { "app" => "konnectivity-agent" } }, "status" => map! { "phase" => "Running" } };
        let objects = [
            object("v1", "Namespace", None, "kube-system", Map::new()),
            object("v1", "Namespace", None, "openshift-ingress", Map::new()),
            object("config.openshift.io/v1", "ClusterOperator", None, "network", condition("Available")),
            object("v1", "Pod", Some("kube-system"), "konnectivity-agent", agent),
        ];
        let guest = kubernetes::serve("guest", &objects, &self.tap).map_err(Error::permanent)?;
        let address = std::net::Ipv4Addr::from_bits(0x0a14_000f + self.guests.len() as u32).to_string();
        let service = map! {
            "spec" => map! { "type" => "LoadBalancer", "ports" => vec![map! { "port" => 6443 }] },
            "status" => map! { "loadBalancer" => map! { "ingress" => vec![map! { "ip" => address }] } },
        };
        self.hub.ensure(&object("v1", "Namespace", None, plane, Map::new()))?;
        self.hub.ensure(&object("v1", "Service", Some(plane), "kube-apiserver", service))?;
        self.hub.ensure(&kubeconfig_secret(secret, &guest))?;
        let api = Api::connect(&guest.inside_kubeconfig)?;
        self.guests.insert(plane.to_owned(), (guest, api));
        Ok(())
    }

    /// Gives the Agents that are nodes afterwards.
    fn bind_agents(&self, hosted: &Value, plane: &str, pools: &[Value]) -> Result<Vec<Value>> {
        let agents =
            self.hub.list(AGENT_API, "Agent", hosted["spec"]["platform"]["agent"]["agentNamespace"].as_str())?;
        let label = |agent: &Value, key: &str| agent["metadata"]["labels"][key].as_str().map(str::to_owned);
        let relabel = |agent: &Value, pool: Option<String>| {
            let labels = map! { BOUND_LABEL => if pool.is_some() { plane } else { "" }, POOL_LABEL => pool };
            self.hub.patch(agent, map! { "metadata" => map! { "labels" => labels } })
        };
        let mut nodes = Vec::new();
        for pool in pools {
            let wanted = pool["spec"]["platform"]["agent"]["agentLabelSelector"]["matchLabels"]
                .as_map()
                .cloned()
                .unwrap_or_default();
            let is_selected = |agent: &&Value| {
                wanted.iter().all(|(key, value)| label(agent, &key.to_string()) == Some(value.to_string()))
            };
            let free = agents
                .iter()
                .filter(is_selected)
                .filter(|agent| agent["spec"]["approved"].truthy() && !is_bound(agent));
            let bound = agents.iter().filter(|agent| label(agent, POOL_LABEL) == Some(name_of(pool)));
            let members: Vec<_> =
                bound.chain(free).take(pool["spec"]["replicas"].as_int().unwrap_or(0) as usize).cloned().collect();
            members.iter().try_for_each(|agent| relabel(agent, Some(name_of(pool))))?;
            self.hub.set_status(pool, map! { "replicas" => members.len() })?;
            nodes.extend(members);
        }
        // A node is drained before its Agent is let go.
        self.guests.get(plane).map_or(Ok(()), |(_, guest)| drop_nodes(guest, &nodes))?;
        agents
            .iter()
            .filter(|agent| label(agent, BOUND_LABEL).as_deref() == Some(plane) && !nodes.contains(agent))
            .try_for_each(|agent| relabel(agent, None))?;
        Ok(nodes)
    }
}

fn node_name(agent: &Value) -> String {
    agent["spec"]["hostname"].as_str().map_or_else(|| name_of(agent), str::to_owned)
}

fn drop_nodes(guest: &Api, agents: &[Value]) -> Result<()> {
    let nodes = guest.list("v1", "Node", None)?;
    nodes
        .iter()
        .filter(|node| agents.iter().all(|agent| node_name(agent) != name_of(node)))
        .try_for_each(|node| guest.remove(node))
}

fn keep_nodes(guest: &Api, agents: &[Value]) -> Result<()> {
    agents.iter().map(node_name).try_for_each(|name| {
        let gateway = format!(r#"{{"default": {{"next-hop": "10.40.0.{}"}}}}"#, super::machines::number_of(&name));
        let metadata = map! {
            "labels" => map! { "node-role.kubernetes.io/worker" => "", "kubernetes.io/hostname" => &name },
            "annotations" => map! { "k8s.ovn.org/l3-gateway-config" => gateway },
        };
        let mut node = condition("Ready");
        node.extend(map! { "metadata" => metadata });
        guest.ensure(&object("v1", "Node", None, &name, node))
    })
}
