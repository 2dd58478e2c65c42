//! Which Agents a cluster has.

use indexmap::IndexMap;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Cluster, Collection, Patch, Selector, Terms, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Gap, Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::nmstate::config_name;
use super::{NodeRequest, ORDER_LABEL};

pub const AGENT_API: &str = "agent-install.openshift.io/v1beta1";
pub const BOUND_LABEL: &str = "agent-install.openshift.io/clusterdeployment-namespace";
pub const CLASS_LABEL: &str = "osac.openshift.io/resource_class";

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
    /// Seconds.
    timeout: f64,
    /// Only check that there are enough, and give as `agents` those that the cluster has or would get.
    #[serde(default)]
    check_only: bool,
}

/// Whether HyperShift has made a node of it.
pub fn is_bound(agent: &Value) -> bool {
    agent["metadata"]["labels"][BOUND_LABEL].truthy()
}

/// Of members by class, those beyond the requests, once that many are free to go. The last by order go first.
pub fn surplus<'a>(
    members: impl Iterator<Item = (String, &'a Value)>,
    requests: &[NodeRequest],
    is_bound: impl Fn(&Value) -> bool,
) -> Waited<Vec<&'a Value>> {
    let mut by_class = IndexMap::<String, Vec<&Value>>::new();
    members.for_each(|(class, member)| by_class.entry(class).or_default().push(member));
    let mut leaving = Vec::new();
    for (class, members) in by_class {
        let extra = members
            .len()
            .saturating_sub(requests.iter().find(|request| request.class == class).map_or(0, |request| request.count));
        let free: Vec<_> = members.into_iter().rev().filter(|member| !is_bound(member)).take(extra).collect();
        if free.len() < extra {
            return Err(format!("{} more of the class {class} are still nodes", extra - free.len()));
        }
        leaving.extend(free);
    }
    Ok(leaving)
}

fn name_of(agent: &Value) -> String {
    agent["metadata"]["name"].to_string()
}

/// Empty for an Agent without the label.
fn order_of(agent: &Value) -> &str {
    agent["metadata"]["labels"][ORDER_LABEL].as_str().unwrap_or_default()
}

pub fn cluster_agents(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, hub): (Agents, _) = (call.parse()?, call.cluster()?);
    let claims = Claims { agents: hub.collection(AGENT_API, "Agent", Some(&wanted.namespace))?, wanted: &wanted };
    let all = claims.observe()?;
    let needed = claims.diff(&all)?;
    if wanted.check_only {
        let own = all.iter().filter(|agent| order_of(agent) == wanted.cluster);
        let mut agents: Vec<&Value> = own.chain(needed.iter().map(|(_, agent)| agent)).collect();
        agents.sort_by_key(|agent| name_of(agent));
        return Ok(map! { "agents" => agents });
    }
    if call.mode == Mode::Apply {
        hub.clear_abandoned_locks(&wanted.lock_namespace)?;
    }
    if !needed.is_empty() {
        // The operator takes no lock, so each label is also a compare-and-swap.
        let classes: std::collections::BTreeSet<_> = needed
            .iter()
            .filter(|_| call.mode == Mode::Apply)
            .map(|(_, agent)| agent["metadata"]["labels"][CLASS_LABEL].to_string())
            .collect();
        let lock = |class: String| {
            hub.lock(&call.gate.permit_upkeep(), &Terms::brief(&wanted.lock_namespace, &format!("agent-{class}-lock")))
        };
        let _locks = classes.into_iter().map(lock).collect::<std::result::Result<Vec<_>, _>>()?;
        converge(call, &claims)?;
    }
    let members = Members::of(&wanted, &hub)?;
    let kind = (AGENT_API, "Agent", Some(&*wanted.namespace));
    let outcome = hub.wait_for(kind, &members.selector, seconds(wanted.timeout), |agents| {
        let mut agents = members.among(agents);
        agents.sort_by_key(name_of);
        let by_class = agents.iter().map(|agent| (agent["metadata"]["labels"][CLASS_LABEL].to_string(), agent));
        let leaving = surplus(by_class, &wanted.node_requests, is_bound)?;
        Ok((
            agents.iter().filter(|agent| !leaving.contains(agent)).cloned().collect(),
            leaving.into_iter().map(name_of).collect(),
        ))
    })?;
    let (staying, leaving): (Vec<Value>, Vec<String>) =
        match call.waiter().waited("HyperShift to let go of the surplus nodes", wanted.timeout, outcome)? {
            Some(parted) => parted,
            None if wanted.node_requests.is_empty() => {
                let own = members.among(&claims.agents.list(&members.selector)?);
                (Vec::new(), own.iter().map(name_of).rev().collect())
            }
            None => return Err(Gap::Unknown("which nodes HyperShift lets go of".into()).into()),
        };
    Ok(map! { "agents" => staying, "leaving" => leaving })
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
        let configs = configs.map(|all| all.list(&labelled)).transpose()?.unwrap_or_default();
        Ok(Self { wanted, selector: Selector::default(), config_names: configs.iter().map(name_of).collect() })
    }

    fn among(&self, agents: &[Value]) -> Vec<Value> {
        let cluster = &self.wanted.cluster;
        let is_member = |agent: &&Value| match (order_of(agent), agent["metadata"]["labels"][BOUND_LABEL].as_str()) {
            ("", Some(plane)) if !plane.is_empty() => self.wanted.control_plane.as_deref() == Some(plane),
            ("", _) => self.config_names.contains(&config_name(cluster, agent)),
            (order, _) => order == cluster,
        };
        agents.iter().filter(is_member).cloned().collect()
    }
}

struct Claims<'a> {
    agents: Collection,
    wanted: &'a Agents,
}

impl Claims<'_> {
    fn claim(&self) -> Value {
        map! { "metadata" => map! { "labels" => map! { ORDER_LABEL => &self.wanted.cluster } }, "spec" => map! { "approved" => false } }.into()
    }
}

impl Resource for Claims<'_> {
    type State = Vec<Value>;
    /// The Agent as it was read.
    type Step = Value;

    fn observe(&self) -> Result<Vec<Value>> {
        let mut agents =
            if self.wanted.node_requests.is_empty() { Vec::new() } else { self.agents.list(&Selector::default())? };
        agents.sort_by_key(name_of);
        Ok(agents)
    }

    fn diff(&self, agents: &Vec<Value>) -> Result<Vec<(Change, Value)>> {
        let label = |agent: &Value, key: &str| agent["metadata"]["labels"][key].as_str().unwrap_or_default().to_owned();
        let is_of_use =
            |agent: &Value| self.wanted.needed_label.as_ref().is_none_or(|needed| !label(agent, needed).is_empty());
        let is_available = |agent: &Value| {
            let needed = self.wanted.needed_label.as_ref();
            needed.is_none_or(|needed| !self.wanted.unavailable.contains(&label(agent, needed)))
        };
        let mut steps = Vec::new();
        for NodeRequest { class, count } in &self.wanted.node_requests {
            let (own, others): (Vec<_>, Vec<_>) = agents
                .iter()
                .filter(|agent| label(agent, CLASS_LABEL) == *class)
                .partition(|agent| label(agent, ORDER_LABEL) == self.wanted.cluster);
            if let Some((useless, needed)) =
                own.iter().find(|agent| !is_of_use(agent)).zip(self.wanted.needed_label.as_ref())
            {
                return Err(format!("the Agent {} has no label {needed}", name_of(useless)).into());
            }
            let missing = count.saturating_sub(own.len());
            let free: Vec<_> = others
                .into_iter()
                .filter(|agent| label(agent, ORDER_LABEL).is_empty() && !is_bound(agent) && is_of_use(agent))
                .filter(|agent| is_available(agent))
                .take(missing)
                .collect();
            if free.len() < missing {
                return Err(format!(
                    "the cluster needs {missing} more Agents of the class {class}, and {} are free in {}",
                    free.len(),
                    self.wanted.namespace
                )
                .into());
            }
            let change = |agent: &Value| {
                Change::between(
                    "Agent",
                    &self.agents.qualified(&name_of(agent)),
                    self.agents.server_url(),
                    Map::new().into(),
                    self.claim(),
                )
            };
            steps.extend(free.into_iter().filter_map(|agent| Some((change(agent)?, agent.clone()))));
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, agent: &Value) -> Result<()> {
        let as_read = with_metadata(map! { "resourceVersion" => &agent["metadata"]["resourceVersion"] });
        self.agents.patch(permit, &name_of(agent), &Patch::Merge(merge_patch(&self.claim(), &as_read)))?;
        Ok(())
    }
}

/// Gives Agents back to the free ones, unless another cluster has them by now.
#[derive(Deserialize, JsonSchema)]
pub struct Release {
    cluster: String,
    namespace: String,
    names: Vec<String>,
}

pub fn release_agents(call: &ModuleCall<'_>) -> Result<Map> {
    let Release { cluster, namespace, names } = call.parse()?;
    for name in names {
        let cluster = cluster.clone();
        Object::revise(
            call,
            &call.cluster()?.collection(AGENT_API, "Agent", Some(&namespace))?,
            &name,
            move |agent| {
                let is_ours = ["", &cluster].contains(&order_of(agent));
                // Only a dry run finds it still bound, and cannot tell whether HyperShift will take its label off.
                let machine =
                    Value::from(is_bound(agent).then(|| Value::unknown("HyperShift letting go of the Agent")));
                let labels = map! { ORDER_LABEL => Value::Null, "agentMachineRef" => machine };
                Ok(if is_ours {
                    map! { "metadata" => map! { "labels" => labels } }
                } else {
                    Map::new()
                })
            },
        )?;
    }
    Ok(Map::new())
}
