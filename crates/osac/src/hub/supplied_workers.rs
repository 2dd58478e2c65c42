//! The network of the workers that the operator supplies: DHCP on each one's tenant interface, and the others down.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Collection, Selector, Waited};
use rackwright_core::value::{Gap, Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::{AGENT_API, config_name};
use crate::keys::{ORDER_LABEL, OSAC_API};

const INFRAENV_LABEL: &str = "infraenvs.agent-install.openshift.io";
const ORDER_ID_LABEL: &str = "osac.openshift.io/clusterorder-uuid";
const CLUSTER_ID_ANNOTATION: &str = "osac.openshift.io/cluster-api-id";
const POLL_SECONDS: f64 = 10.0;
/// Below that of any other route that DHCP brings.
const ROUTE_METRIC: u32 = 10;

/// Waits for an order's BareMetalInstances and their Agents, and gives each Agent an NMStateConfig that the order's
/// InfraEnv selects. Removes the order's others.
#[derive(Deserialize, JsonSchema)]
pub struct SuppliedWorkers {
    #[serde(default)]
    state: Presence,
    order: Value,
    /// How many there are to be.
    #[serde(default)]
    workers: usize,
    /// Seconds, for each wait.
    timeout: f64,
}

pub fn supplied_workers(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: SuppliedWorkers = call.parse()?;
    let hub = call.cluster()?;
    let configs = hub.collection(AGENT_API, "NMStateConfig", wanted.namespace())?;
    let mut kept = Vec::new();
    if wanted.state == Presence::Present {
        let cluster_id = wanted.cluster_id()?;
        wanted.have_them_selected(call, &hub)?;
        for worker in wanted.await_workers(call, &hub, cluster_id)? {
            let definition = wanted.config_of(&worker);
            kept.push(definition["metadata"]["name"].clone());
            Object::ensure(call, &configs, definition)?;
        }
    }
    for config in configs.list(&Selector::label_is(ORDER_LABEL, &wanted.name())?)? {
        let metadata = &config["metadata"];
        if metadata["labels"][INFRAENV_LABEL].truthy() && !kept.contains(&metadata["name"]) {
            Object::remove(call, &configs, &metadata["name"].to_string())?;
        }
    }
    Ok(Map::new())
}

struct Worker {
    agent: Value,
    /// The MAC address of its interface in the tenant's Subnet.
    tenant_mac: String,
}

fn mac_of(interface: &Value) -> Option<String> {
    let given = interface["macAddress"].as_str().filter(|mac| !mac.is_empty())?;
    Some(given.to_lowercase().replace('-', ":"))
}

fn interfaces_of(agent: &Value) -> Vec<Value> {
    let mut interfaces = agent["status"]["inventory"]["interfaces"].listed();
    interfaces.retain(|interface| interface["name"].truthy() && mac_of(interface).is_some());
    interfaces
}

/// An instance's Agent is the one that has its MAC address.
fn worker_of(instance: &Value, agents: &[Value]) -> Waited<Worker> {
    let name = &instance["metadata"]["name"];
    if instance["status"]["phase"].as_str() != Some("Ready") {
        return Err(format!("the BareMetalInstance {name} is not Ready"));
    }
    let macs: Vec<String> =
        instance["status"]["networkAttachmentStatuses"].listed().iter().filter_map(mac_of).collect();
    let [tenant_mac] = &macs[..] else {
        return Err(format!("the BareMetalInstance {name} reports {} MAC addresses, not one", macs.len()));
    };
    let is_tenants = |interface: &Value| mac_of(interface).as_ref() == Some(tenant_mac);
    let matching = |agent: &Value| interfaces_of(agent).iter().filter(|interface| is_tenants(interface)).count();
    let owners: Vec<&Value> = agents.iter().filter(|agent| matching(agent) > 0).collect();
    match owners[..] {
        [agent] if matching(agent) == 1 => Ok(Worker { agent: agent.clone(), tenant_mac: tenant_mac.clone() }),
        [] => Err(format!("no Agent has {tenant_mac}, the MAC address of the BareMetalInstance {name}")),
        _ => Err(format!("several interfaces of Agents have {tenant_mac}, the MAC address of {name}")),
    }
}

fn nmstate_of(interface: &Value, is_tenants: bool) -> Map {
    let mut ipv4 = map! { "enabled" => is_tenants };
    if is_tenants {
        ipv4.extend(["dhcp", "auto-gateway", "auto-dns", "auto-routes"].map(|key| (key.into(), true.into())));
        ipv4.extend(map! { "auto-route-metric" => ROUTE_METRIC });
    }
    map! {
        "name" => &interface["name"],
        "type" => "ethernet",
        "state" => if is_tenants { "up" } else { "down" },
        "ipv4" => ipv4,
        "ipv6" => map! { "enabled" => false },
    }
}

impl SuppliedWorkers {
    fn name(&self) -> String {
        self.order["metadata"]["name"].to_string()
    }

    fn namespace(&self) -> Option<&str> {
        self.order["metadata"]["namespace"].as_str()
    }

    fn infraenv(&self) -> String {
        format!("{}-infraenv", self.name())
    }

    fn cluster_id(&self) -> Result<&str> {
        let id = self.order["metadata"]["labels"][ORDER_ID_LABEL].as_str();
        Ok(id.ok_or_else(|| format!("the ClusterOrder has no label {ORDER_ID_LABEL}, which tells its workers"))?)
    }

    /// The InfraEnv is the operator's to make.
    fn have_them_selected(&self, call: &ModuleCall<'_>, hub: &Cluster) -> Result<()> {
        let infraenvs = hub.collection(AGENT_API, "InfraEnv", self.namespace())?;
        let name = self.infraenv();
        let look = || Ok(infraenvs.get(&name)?.ok_or_else(|| "it does not exist".to_owned()));
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, look)?;
        let found = call.waiter().waited(&format!("the {}", infraenvs.describe(&name)), self.timeout, outcome)?;
        found.ok_or_else(|| Gap::Unknown("the InfraEnv that the operator makes".into()))?;
        let cluster = self.name();
        Object::revise(call, &infraenvs, &name, move |live| Ok(selecting(live, &cluster)))
    }

    fn await_workers(&self, call: &ModuleCall<'_>, hub: &Cluster, cluster_id: &str) -> Result<Vec<Worker>> {
        let instances = hub.collection(OSAC_API, "BareMetalInstance", self.namespace())?;
        let agents = hub.collection(AGENT_API, "Agent", self.namespace())?;
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, || self.look(&instances, &agents, cluster_id))?;
        let workers =
            call.waiter().waited(&format!("the operator's {} workers", self.workers), self.timeout, outcome)?;
        Ok(workers.ok_or_else(|| Gap::Unknown("the workers that the operator supplies".into()))?)
    }

    /// One that has failed does not hold up the others, once there are enough.
    fn look(&self, instances: &Collection, agents: &Collection, cluster_id: &str) -> Result<Waited<Vec<Worker>>> {
        let is_own = |instance: &&Value| {
            let metadata = &instance["metadata"];
            let ids = [&metadata["labels"][ORDER_ID_LABEL], &metadata["annotations"][CLUSTER_ID_ANNOTATION]];
            ids.iter().any(|id| id.as_str() == Some(cluster_id)) && metadata["deletionTimestamp"].is_null()
        };
        let agents = agents.list(&Selector::label_is(INFRAENV_LABEL, &self.infraenv())?)?;
        let mut workers = Vec::new();
        let mut lack = "no further BareMetalInstance exists".to_owned();
        for instance in instances.list(&Selector::default())?.iter().filter(is_own) {
            match worker_of(instance, &agents) {
                Ok(worker) => workers.push(worker),
                Err(why) => lack = why,
            }
        }
        let ready = workers.len();
        Ok(if ready < self.workers { Err(format!("{ready} are there, and {lack}")) } else { Ok(workers) })
    }

    fn config_of(&self, Worker { agent, tenant_mac }: &Worker) -> Map {
        let interfaces = interfaces_of(agent);
        let named = |own: &Value| map! { "name" => &own["name"], "macAddress" => &own["macAddress"] };
        let configured = |own: &Value| nmstate_of(own, mac_of(own).as_ref() == Some(tenant_mac));
        map! {
            "metadata" => map! {
                "name" => format!("{}-network", config_name(&self.name(), agent)),
                "labels" => map! { ORDER_LABEL => self.name(), INFRAENV_LABEL => self.infraenv() },
            },
            "spec" => map! {
                "interfaces" => interfaces.iter().map(named).collect::<Value>(),
                "config" => map! { "interfaces" => interfaces.iter().map(configured).collect::<Value>() },
            },
        }
    }
}

/// The merge patch with which an InfraEnv selects by the order's label alone. Null removes a key.
fn selecting(infraenv: &Value, cluster: &str) -> Map {
    let others = infraenv["spec"]["nmStateConfigLabelSelector"]["matchLabels"].as_map().cloned().unwrap_or_default();
    let mut labels: Map = others.into_keys().map(|key| (key, Value::Null)).collect();
    labels.extend(map! { ORDER_LABEL => cluster });
    map! { "spec" => map! { "nmStateConfigLabelSelector" => map! { "matchLabels" => labels } } }
}
