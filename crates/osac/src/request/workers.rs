//! The workers that a ClusterOrder asks for, by resource class or by node set, and the NodePools that follow.

use rackwright_ansible::modules::Result;
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, MapExt, Value, coerce, map};
use serde::Deserialize;

use crate::hub::NodeRequest;
use crate::hub::agents::{CLASS_LABEL, INSTANCE_TYPE_LABEL, NODE_SET_LABEL};

/// For an order that asks for no nodes, as in OSAC's own template.
const USUAL_CLASS: &str = "fc430";
const USUAL_COUNT: usize = 2;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    resource_class: Option<String>,
    node_set: Option<String>,
    bare_metal: Option<BareMetal>,
    release_image: Option<String>,
    number_of_nodes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BareMetal {
    instance_type: String,
}

/// One NodePool.
pub struct Pool {
    name: String,
    count: usize,
    /// Of the Agents that the job picks for it.
    class: String,
    /// Of a node set.
    labels: Map,
    release_image: Option<String>,
}

pub fn has_node_sets(entries: &Value) -> bool {
    entries.listed().iter().any(|entry| entry["nodeSet"].truthy())
}

/// Whether a job has picked this NodePool's Agents.
pub fn selects_by_class(live: &Value) -> bool {
    live["metadata"]["labels"][CLASS_LABEL].truthy()
}

/// Of several entries for a class, the first counts.
pub fn pools_of(cluster: &str, entries: &Value) -> Result<Vec<Pool>> {
    let are_sets = has_node_sets(entries);
    let mut pools: Vec<Pool> = Vec::new();
    for (index, entry) in entries.listed().iter().enumerate() {
        let wrong = |why: String| format!("spec.nodeRequests[{index}]: {why}");
        let entry: Entry = coerce::from_value(entry).map_err(wrong)?;
        let pool = if are_sets { Pool::of_set(cluster, entry) } else { Pool::of_class(cluster, entry) };
        let pool = pool.map_err(|failure| wrong(failure.message))?;
        if pools.iter().all(|earlier| earlier.name != pool.name) {
            pools.push(pool);
        } else if are_sets {
            return Err(wrong("its nodeSet is that of an earlier entry".into()).into());
        }
    }
    if pools.is_empty() {
        pools.push(Pool::new(cluster, USUAL_CLASS, USUAL_COUNT));
    }
    Ok(pools)
}

/// Gives each node set the `live` NodePool that it had as a resource class, since a new one would replace its nodes.
pub fn take_over(pools: &mut [Pool], live: &[Value]) -> Result<()> {
    let mut unclaimed: Vec<&Value> = live.iter().filter(|live| selects_by_class(live)).collect();
    let mut has_a_new_one = false;
    for pool in pools {
        let Some(position) = unclaimed.iter().position(|live| pool.continues(live)) else {
            has_a_new_one = true;
            continue;
        };
        let metadata = &unclaimed.remove(position)["metadata"];
        pool.name = metadata["name"].to_string();
        pool.class = metadata["labels"][CLASS_LABEL].to_string();
    }
    match unclaimed.iter().find(|live| live["metadata"]["labels"][NODE_SET_LABEL].is_null()) {
        Some(older) if has_a_new_one => {
            let name = &older["metadata"]["name"];
            let advice = format!("Give it the label {NODE_SET_LABEL}, or delete it");
            Err(format!("which node set the NodePool {name} has become cannot be told. {advice}").into())
        }
        _ => Ok(()),
    }
}

/// How many Agents of each class the pools need together.
pub fn requests_of(pools: &[Pool]) -> Vec<NodeRequest> {
    let mut requests: Vec<NodeRequest> = Vec::new();
    for pool in pools {
        match requests.iter_mut().find(|request| request.class == pool.class) {
            Some(request) => request.count = request.count.saturating_add(pool.count),
            None => requests.push(NodeRequest { class: pool.class.clone(), count: pool.count }),
        }
    }
    requests
}

pub fn checked_image(given: &str) -> Result<String> {
    let image = given.trim();
    if !image.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-/:@".contains(letter)) {
        return Err(format!("the release image {image:?} is not the name of an image").into());
    }
    Ok(image.to_owned())
}

impl Pool {
    /// Of a class that is named as the pool is.
    fn new(cluster: &str, key: &str, count: usize) -> Self {
        let name = format!("nodepool-{cluster}-{key}");
        Self { name, count, class: key.to_owned(), labels: Map::new(), release_image: None }
    }

    fn of_class(cluster: &str, entry: Entry) -> Result<Self> {
        let class = entry.resource_class.ok_or("it needs `resourceClass` or `nodeSet`")?;
        Selector::label_is("resourceClass", &class)?;
        Ok(Self::new(cluster, &class, entry.number_of_nodes))
    }

    fn of_set(cluster: &str, entry: Entry) -> Result<Self> {
        let set = entry.node_set.filter(|set| !set.is_empty()).ok_or("it needs `nodeSet`, as another entry has one")?;
        let instance_type = entry.bare_metal.map(|bare_metal| bare_metal.instance_type).or(entry.resource_class);
        let instance_type = instance_type.ok_or("it needs `bareMetal.instanceType`")?;
        Selector::label_is("nodeSet", &set)?;
        Selector::label_is("instanceType", &instance_type)?;
        let image = entry.release_image.filter(|image| !image.trim().is_empty());
        Ok(Self {
            labels: map! { NODE_SET_LABEL => &set, INSTANCE_TYPE_LABEL => &instance_type },
            class: instance_type,
            release_image: image.as_deref().map(checked_image).transpose()?,
            ..Self::new(cluster, &set, entry.number_of_nodes)
        })
    }

    fn continues(&self, live: &Value) -> bool {
        let labels = &live["metadata"]["labels"];
        match labels.get(NODE_SET_LABEL) {
            Some(set) => self.labels.get(NODE_SET_LABEL) == Some(set),
            None => {
                labels[CLASS_LABEL].as_str() == Some(&self.class)
                    || live["metadata"]["name"].as_str() == Some(&self.name)
            }
        }
    }

    /// The operator labels the Agents that it supplies with their node set. Those that a job picks have their class.
    pub fn fields(&self, is_supplied: bool) -> Map {
        let mut selector = Map::new();
        if is_supplied {
            selector.set(NODE_SET_LABEL, self.labels.get(NODE_SET_LABEL));
        } else {
            selector.set(CLASS_LABEL, &self.class);
        }
        let mut labels = self.labels.clone();
        labels.extend(selector.clone());
        map! {
            "name" => &self.name,
            "replicas" => self.count,
            "labels" => labels,
            "selector" => selector,
            "release_image" => self.release_image.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sets(names_and_types: &[[&str; 2]]) -> Value {
        let entry = |[set, kind]: &[&str; 2]| {
            Value::from(json!({"nodeSet": set, "bareMetal": {"instanceType": kind}, "numberOfNodes": 2}))
        };
        names_and_types.iter().map(entry).collect()
    }

    /// Each pool as `name class`, or the refusal.
    fn after(entries: &Value, live: &[Value]) -> std::result::Result<Vec<String>, String> {
        let mut pools = pools_of("c", entries).map_err(|failure| failure.message)?;
        take_over(&mut pools, live).map_err(|failure| failure.message)?;
        Ok(pools.iter().map(|pool| format!("{} {}", pool.name, pool.class)).collect())
    }

    #[test]
    fn a_node_set_keeps_the_pool_that_it_had_as_a_class() {
        let live = [json!({"metadata": {"name": "nodepool-c-big", "labels": {CLASS_LABEL: "big"}}}).into()];
        let by_type = after(&sets(&[["one", "big"], ["two", "big"]]), &live);
        assert_eq!(by_type.unwrap(), ["nodepool-c-big big", "nodepool-c-two big"]);
        assert_eq!(after(&sets(&[["big", "renamed"]]), &live).unwrap(), ["nodepool-c-big big"]);
        assert!(after(&sets(&[["one", "renamed"]]), &live).unwrap_err().contains("nodepool-c-big has become"));
    }

    #[test]
    fn a_wrong_entry_is_named() {
        let refusal = |entries: Value| after(&entries, &[]).unwrap_err();
        assert!(refusal(sets(&[["one", "a"], ["one", "b"]])).starts_with("spec.nodeRequests[1]: its nodeSet"));
        assert!(refusal(json!([{"numberOfNodes": 1}]).into()).contains("`resourceClass` or `nodeSet`"));
        assert!(refusal(json!([{"nodeSet": "a", "numberOfNodes": 1}]).into()).contains("bareMetal.instanceType"));
    }
}
