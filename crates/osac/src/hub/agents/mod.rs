//! Which Agents a cluster has.

mod agent;
mod choice;
mod hold_back;
mod release;

use std::collections::BTreeSet;

pub use agent::{AGENT_API, BOUND_LABEL, CLASS_LABEL, INSTANCE_TYPE_LABEL, NODE_SET_LABEL, config_name, is_bound};
use agent::{class_of, label_of, name_of, order_of};
use choice::Demand;
pub use choice::surplus;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Cluster, Collection, Patch, Selector, Terms, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Gap, Map, Value, map, merge_patch};
pub use release::{Release, release_agents};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NodeRequest, ORDER_LABEL};

/// Labels free Agents until a cluster has enough of each class, and waits for HyperShift to let go of any surplus.
/// Gives `agents`, those that stay, and `leaving`, the names to give to `release_agents` once they are off the network.
#[derive(Deserialize, JsonSchema)]
pub struct Agents {
    cluster: String,
    namespace: String,
    node_requests: Vec<NodeRequest>,
    /// Of OSAC's `agent-<class>-lock`.
    lock_namespace: String,
    /// A label that an Agent must have to be of use.
    needed_label: Option<String>,
    /// Values of `needed_label` that rule out an Agent which looks free.
    #[serde(default)]
    unavailable: Vec<String>,
    /// The namespace of the cluster's control plane, to which its Agents are bound.
    control_plane: Option<String>,
    /// The job approves an Agent only once it has an NMStateConfig, so one without loses any earlier approval.
    #[serde(default)]
    gives_addresses: bool,
    /// Seconds.
    timeout: f64,
    /// Only check that there are enough, and give as `agents` those that the cluster has or would get.
    #[serde(default)]
    check_only: bool,
}

pub fn cluster_agents(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Agents = call.parse()?;
    if wanted.check_only {
        return check_agents(call);
    }
    let hub = call.cluster()?;
    let claims = Claims::of(&wanted, &hub)?;
    let agents = claims.observe()?;
    let needed = claims.choose(&agents)?;
    if call.mode == Mode::Apply {
        hub.clear_abandoned_locks(&wanted.lock_namespace)?;
    }
    if wanted.gives_addresses {
        hold_back::without_address(call, &hub, &wanted.cluster, &wanted.namespace, &agents)?;
    }
    if !needed.is_empty() {
        claims.make(call, &hub, &needed)?;
    }

    let members = Members::of(&wanted, &hub)?;
    let kind = (AGENT_API, "Agent", Some(&*wanted.namespace));
    let outcome = hub.wait_for(kind, &members.selector, seconds(wanted.timeout), |agents| members.parted(agents))?;
    let parted = match call.waiter().waited("HyperShift to let go of the surplus nodes", wanted.timeout, outcome)? {
        Some(parted) => parted,
        None if wanted.node_requests.is_empty() => {
            let own = members.among(&claims.agents.list(&members.selector)?);
            Parted { staying: Vec::new(), leaving: own.iter().map(name_of).rev().collect() }
        }
        None => return Err(Gap::Unknown("which nodes HyperShift lets go of".into()).into()),
    };
    Ok(map! { "agents" => parted.staying, "leaving" => parted.leaving })
}

/// Checks that there are enough, and gives as `agents` those that the cluster has or would get.
pub fn check_agents(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Agents = call.parse()?;
    let claims = Claims::of(&wanted, &call.cluster()?)?;
    let mut agents = claims.observe()?;
    let needed = claims.choose(&agents)?;
    agents.retain(|agent| order_of(agent) == wanted.cluster);
    agents.extend(needed);
    agents.sort_by_key(name_of);
    Ok(map! { "agents" => agents })
}

struct Parted {
    staying: Vec<Value>,
    /// Their names.
    leaving: Vec<String>,
}

/// Tells a cluster's Agents. The operator takes their label off before it launches a removal, so a removal also goes
/// by their NMStateConfigs, and by the control plane that they are bound to.
struct Members<'a> {
    wanted: &'a Agents,
    selector: Selector,
    config_names: Vec<String>,
}

impl<'a> Members<'a> {
    fn of(wanted: &'a Agents, hub: &Cluster) -> Result<Self> {
        let labelled = Selector::label_is(ORDER_LABEL, &wanted.cluster)?;
        if !wanted.node_requests.is_empty() {
            return Ok(Self { wanted, selector: labelled, config_names: Vec::new() });
        }
        let configs = hub.find(AGENT_API, "NMStateConfig", Some(&wanted.namespace))?;
        let configs = match configs {
            Some(all) => all.list(&labelled)?,
            None => Vec::new(),
        };
        Ok(Self { wanted, selector: Selector::default(), config_names: configs.iter().map(name_of).collect() })
    }

    fn among(&self, agents: &[Value]) -> Vec<Value> {
        let cluster = &self.wanted.cluster;
        let is_member = |agent: &&Value| match (order_of(agent), label_of(agent, BOUND_LABEL)) {
            ("", "") => self.config_names.contains(&config_name(cluster, agent)),
            ("", plane) => self.wanted.control_plane.as_deref() == Some(plane),
            (order, _) => order == cluster,
        };
        agents.iter().filter(is_member).cloned().collect()
    }

    /// Which members stay and which leave, once HyperShift has let go of enough.
    fn parted(&self, agents: &[Value]) -> Waited<Parted> {
        let mut members = self.among(agents);
        members.sort_by_key(name_of);
        let by_class = members.iter().map(|agent| (class_of(agent), agent));
        let leaving = surplus(by_class, &self.wanted.node_requests, is_bound)?;
        Ok(Parted {
            staying: members.iter().filter(|agent| !leaving.contains(agent)).cloned().collect(),
            leaving: leaving.into_iter().map(name_of).collect(),
        })
    }
}

/// The cluster's label on enough Agents.
struct Claims<'a> {
    agents: Collection,
    wanted: &'a Agents,
}

impl<'a> Claims<'a> {
    fn of(wanted: &'a Agents, hub: &Cluster) -> Result<Self> {
        Ok(Self { agents: hub.collection(AGENT_API, "Agent", Some(&wanted.namespace))?, wanted })
    }

    /// The free Agents to label.
    fn choose(&self, agents: &[Value]) -> Result<Vec<Value>> {
        let demand = Demand {
            cluster: &self.wanted.cluster,
            namespace: &self.wanted.namespace,
            requests: &self.wanted.node_requests,
            needed_label: self.wanted.needed_label.as_deref(),
            unavailable: &self.wanted.unavailable,
        };
        Ok(demand.choose(agents)?.into_iter().cloned().collect())
    }

    /// Under the lock of each class that is `needed`. The operator takes no lock, so each label is also a
    /// compare-and-swap.
    fn make(&self, call: &ModuleCall<'_>, hub: &Cluster, needed: &[Value]) -> Result<()> {
        let mut locks = Vec::new();
        if call.mode == Mode::Apply {
            // Every job takes them in this one order.
            let classes: BTreeSet<_> = needed.iter().map(class_of).collect();
            for class in classes {
                let name = format!("agent-{class}-lock");
                locks.push(hub.lock(&call.gate.permit_upkeep(), &Terms::brief(&self.wanted.lock_namespace, &name))?);
            }
        }
        converge(call, self)?;
        Ok(())
    }

    fn patch(&self) -> Value {
        Value::from(map! {
            "metadata" => map! { "labels" => map! { ORDER_LABEL => &self.wanted.cluster } },
            "spec" => map! { "approved" => false },
        })
    }
}

impl Resource for Claims<'_> {
    type State = Vec<Value>;
    /// The Agent as it was read.
    type Step = Value;

    fn observe(&self) -> Result<Vec<Value>> {
        if self.wanted.node_requests.is_empty() {
            return Ok(Vec::new());
        }
        let mut agents = self.agents.list(&Selector::default())?;
        agents.sort_by_key(name_of);
        Ok(agents)
    }

    fn diff(&self, agents: &Vec<Value>) -> Result<Vec<(Change, Value)>> {
        let step = |agent: Value| {
            let name = self.agents.qualified(&name_of(&agent));
            let change = Change::between("Agent", &name, self.agents.server_url(), Map::new().into(), self.patch())?;
            Some((change, agent))
        };
        Ok(self.choose(agents)?.into_iter().filter_map(step).collect())
    }

    fn apply(&self, permit: &Permit, agent: &Value) -> Result<()> {
        let as_read = with_metadata(map! { "resourceVersion" => &agent["metadata"]["resourceVersion"] });
        self.agents.patch(permit, &name_of(agent), &Patch::Merge(merge_patch(&self.patch(), &as_read)))?;
        Ok(())
    }
}
