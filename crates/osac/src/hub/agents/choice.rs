//! Which Agents a cluster takes, and which it gives back. Nothing here sends a request.

use indexmap::IndexMap;
use rackwright_clients::kubernetes::Waited;
use rackwright_core::value::Value;

use super::agent::{CLASS_LABEL, is_bound, label_of, name_of, order_of};
use crate::hub::NodeRequest;

/// What a cluster asks of the Agents in a namespace.
pub struct Demand<'a> {
    pub cluster: &'a str,
    pub namespace: &'a str,
    pub requests: &'a [NodeRequest],
    /// A label that an Agent must have to be of use.
    pub needed_label: Option<&'a str>,
    /// Values of that label that rule out an Agent which looks free.
    pub unavailable: &'a [String],
}

impl Demand<'_> {
    /// The free Agents that the cluster lacks: of each class, the first by order.
    pub fn choose<'v>(&self, agents: &'v [Value]) -> Result<Vec<&'v Value>, String> {
        let mut chosen = Vec::new();
        for NodeRequest { class, count } in self.requests {
            let of_class = agents.iter().filter(|agent| label_of(agent, CLASS_LABEL) == class);
            let (own, others): (Vec<_>, Vec<_>) = of_class.partition(|agent| order_of(agent) == self.cluster);
            if let Some(needed) = self.needed_label
                && let Some(useless) = own.iter().find(|agent| label_of(agent, needed).is_empty())
            {
                return Err(format!("the Agent {} has no label {needed}", name_of(useless)));
            }
            let missing = count.saturating_sub(own.len());
            let free: Vec<_> = others.into_iter().filter(|agent| self.can_take(agent)).take(missing).collect();
            if free.len() < missing {
                return Err(format!(
                    "the cluster needs {missing} more Agents of the class {class}, and {} are free in {}",
                    free.len(),
                    self.namespace
                ));
            }
            chosen.extend(free);
        }
        Ok(chosen)
    }

    fn can_take(&self, agent: &Value) -> bool {
        if !order_of(agent).is_empty() || is_bound(agent) {
            return false;
        }
        let Some(needed) = self.needed_label else { return true };
        let value = label_of(agent, needed);
        !value.is_empty() && !self.unavailable.iter().any(|unavailable| unavailable == value)
    }
}

/// Of members by class, those beyond the requests, once that many are free to go. The last by order go first.
pub fn surplus<'a>(
    members: impl Iterator<Item = (String, &'a Value)>,
    requests: &[NodeRequest],
    is_bound: impl Fn(&Value) -> bool,
) -> Waited<Vec<&'a Value>> {
    let mut by_class = IndexMap::<String, Vec<&Value>>::new();
    for (class, member) in members {
        by_class.entry(class).or_default().push(member);
    }
    let mut leaving = Vec::new();
    for (class, members) in by_class {
        let requested = requests.iter().find(|request| request.class == class).map_or(0, |request| request.count);
        let extra = members.len().saturating_sub(requested);
        let free: Vec<_> = members.into_iter().rev().filter(|member| !is_bound(member)).take(extra).collect();
        if free.len() < extra {
            return Err(format!("{} more of the class {class} are still nodes", extra - free.len()));
        }
        leaving.extend(free);
    }
    Ok(leaving)
}

#[cfg(test)]
mod tests {
    use rackwright_core::value::{Map, map};

    use super::*;
    use crate::hub::ORDER_LABEL;
    use crate::hub::agents::agent::{BOUND_LABEL, class_of};

    fn agent(name: &str, class: &str, mut labels: Map) -> Value {
        labels.extend(map! { CLASS_LABEL => class });
        map! { "metadata" => map! { "name" => name, "labels" => labels } }.into()
    }

    fn gpus(count: usize) -> [NodeRequest; 1] {
        [NodeRequest { class: "gpu".into(), count }]
    }

    fn demand(requests: &[NodeRequest]) -> Demand<'_> {
        Demand { cluster: "ours", namespace: "inventory", requests, needed_label: None, unavailable: &[] }
    }

    fn names(agents: Result<Vec<&Value>, String>) -> Result<String, String> {
        Ok(agents?.into_iter().map(name_of).collect::<Vec<_>>().join(" "))
    }

    fn mixed_site() -> [Value; 6] {
        [
            agent("a", "gpu", map! { ORDER_LABEL => "theirs" }),
            agent("b", "gpu", map! { BOUND_LABEL => "a-control-plane" }),
            agent("c", "cpu", Map::new()),
            agent("d", "gpu", map! { ORDER_LABEL => "ours" }),
            agent("e", "gpu", Map::new()),
            agent("f", "gpu", Map::new()),
        ]
    }

    #[test]
    fn a_cluster_takes_only_what_it_lacks_and_only_free_agents_of_the_class() {
        let site = mixed_site();
        assert_eq!(names(demand(&gpus(1)).choose(&site)), Ok("".into()));
        assert_eq!(names(demand(&gpus(2)).choose(&site)), Ok("e".into()));
        assert_eq!(names(demand(&gpus(3)).choose(&site)), Ok("e f".into()));
    }

    #[test]
    fn a_cluster_takes_none_if_too_few_are_free() {
        let refusal = "the cluster needs 3 more Agents of the class gpu, and 2 are free in inventory";
        assert_eq!(names(demand(&gpus(4)).choose(&mixed_site())), Err(refusal.into()));
    }

    #[test]
    fn an_agent_needs_the_label_with_a_value_that_is_not_ruled_out() {
        let requests = gpus(1);
        let demand = Demand { needed_label: Some("server"), unavailable: &["busy".into()], ..demand(&requests) };
        let site = [
            agent("a", "gpu", Map::new()),
            agent("b", "gpu", map! { "server" => "busy" }),
            agent("c", "gpu", map! { "server" => "idle" }),
        ];
        assert_eq!(names(demand.choose(&site)), Ok("c".into()));

        let own = [agent("a", "gpu", map! { ORDER_LABEL => "ours" })];
        assert_eq!(names(demand.choose(&own)), Err("the Agent a has no label server".into()));
    }

    #[test]
    fn the_last_members_that_are_no_nodes_leave_and_all_of_a_class_that_is_not_asked_for() {
        let members = [
            agent("a", "gpu", Map::new()),
            agent("b", "gpu", Map::new()),
            agent("c", "gpu", map! { BOUND_LABEL => "our-control-plane" }),
            agent("d", "cpu", Map::new()),
        ];
        let leaving =
            |count| names(surplus(members.iter().map(|agent| (class_of(agent), agent)), &gpus(count), is_bound));
        assert_eq!(leaving(3), Ok("d".into()));
        assert_eq!(leaving(2), Ok("b d".into()));
        assert_eq!(leaving(0), Err("1 more of the class gpu are still nodes".into()));
    }
}
