//! Making Kubernetes objects, and naming them.

use serde_json::{Value, json};

use crate::json::ValueExt;

pub const AGENT_API: &str = "agent-install.openshift.io/v1beta1";

pub fn name_of(object: &Value) -> String {
    object["metadata"]["name"].text()
}

/// `rest` is all but what names it.
pub fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, rest: Value) -> Value {
    rest.merged(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}}))
}
