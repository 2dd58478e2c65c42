//! What a kind of object needs to be a source of hosts.

use rackwright_core::Environment;
use rackwright_core::value::{Map, Value};
use serde::Deserialize;

/// A kind of Kubernetes object that stands for a host.
pub struct HostKind {
    /// The inventory file's `plugin`.
    pub plugin: &'static str,
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The group that its hosts join.
    pub group: &'static str,
    pub default_namespace: Option<&'static str>,
    /// Makes a host of one object.
    pub describe: fn(&Value, &Options, &Environment) -> Found,
}

/// The address or why there is none, more variables, and the system's group.
pub type Found = (Result<String, String>, Map, &'static str);

/// An inventory file's settings.
#[derive(Deserialize)]
pub struct Options {
    pub(super) plugin: String,
    pub(super) kubeconfig: Option<String>,
    pub(super) context: Option<String>,
    pub(super) label_selector: Option<String>,
    #[serde(default)]
    pub(super) group_by_labels: Vec<String>,
    #[serde(default)]
    pub(super) name_hosts_by_uid: bool,
    /// Variables for every host of this source.
    pub(super) vars: Option<Value>,
    pub(super) ssh_address_annotation: Option<String>,
    pub(super) namespace: Option<String>,
    /// For a kind whose objects list several interfaces: the one to reach the host by.
    pub management_interface: Option<String>,
}
