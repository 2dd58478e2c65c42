//! An entry of a ClusterOrder's `nodeRequests`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct NodeRequest {
    #[serde(rename = "resourceClass")]
    pub class: String,
    #[serde(rename = "numberOfNodes")]
    pub count: usize,
}
