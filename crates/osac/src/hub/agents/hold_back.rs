//! Agents that the operator has labelled before the job began.
//!
//! A job's own claim also takes an Agent's approval away, until its host has an address. The operator's does not, and
//! OSAC imports Agents as approved. Such a host would count as finished, and be installed with no address.

use rackwright_ansible::modules::kubernetes::Object;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::value::{Value, map};

use super::agent::{AGENT_API, config_name, is_bound, name_of, order_of};
use crate::hub::ORDER_LABEL;

/// Takes the approval from each of a cluster's Agents that is no node yet, and was never given an address.
pub fn without_address(
    call: &ModuleCall<'_>,
    hub: &Cluster,
    cluster: &str,
    namespace: &str,
    agents: &[Value],
) -> Result<()> {
    let is_early =
        |agent: &&Value| order_of(agent) == cluster && agent["spec"]["approved"].truthy() && !is_bound(agent);
    let early: Vec<&Value> = agents.iter().filter(is_early).collect();
    if early.is_empty() {
        return Ok(());
    }
    let configs = hub.collection(AGENT_API, "NMStateConfig", Some(namespace))?;
    let addressed: Vec<String> =
        configs.list(&Selector::label_is(ORDER_LABEL, cluster)?)?.iter().map(name_of).collect();
    let collection = hub.collection(AGENT_API, "Agent", Some(namespace))?;
    for agent in early.into_iter().filter(|agent| !addressed.contains(&config_name(cluster, agent))) {
        Object::amend(call, &collection, &name_of(agent), map! { "spec" => map! { "approved" => false } })?;
    }
    Ok(())
}
