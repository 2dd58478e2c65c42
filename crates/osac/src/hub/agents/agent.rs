//! What an Agent's name and labels say.

use rackwright_core::value::Value;

use crate::hub::ORDER_LABEL;

pub const AGENT_API: &str = "agent-install.openshift.io/v1beta1";
pub const BOUND_LABEL: &str = "agent-install.openshift.io/clusterdeployment-namespace";
pub const CLASS_LABEL: &str = "osac.openshift.io/resource_class";
pub const INSTANCE_TYPE_LABEL: &str = "osac.openshift.io/instance_type";
pub const NODE_SET_LABEL: &str = "osac.openshift.io/node-set";

/// Whether HyperShift has made a node of it.
pub fn is_bound(agent: &Value) -> bool {
    agent["metadata"]["labels"][BOUND_LABEL].truthy()
}

pub fn name_of(agent: &Value) -> String {
    agent["metadata"]["name"].to_string()
}

/// Empty for an Agent without the label.
pub fn label_of<'a>(agent: &'a Value, key: &str) -> &'a str {
    agent["metadata"]["labels"][key].as_str().unwrap_or_default()
}

/// The cluster that has it. Empty if none has.
pub fn order_of(agent: &Value) -> &str {
    label_of(agent, ORDER_LABEL)
}

pub fn class_of(agent: &Value) -> String {
    agent["metadata"]["labels"][CLASS_LABEL].to_string()
}

/// The name of the NMStateConfig that a cluster has for an Agent.
pub fn config_name(cluster: &str, agent: &Value) -> String {
    format!("{cluster}-{}", agent["metadata"]["name"])
}
