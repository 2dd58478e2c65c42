//! The kinds that a simulated cluster serves.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::json::ValueExt;

/// Each version, with its kinds. A `*` marks one that has no namespace.
const USUAL: [(&str, &str); 14] = [
    ("coordination.k8s.io/v1", "Lease"),
    ("v1", "Namespace* Node* ConfigMap Secret Service Pod ServiceAccount"),
    (
        "osac.openshift.io/v1alpha1",
        "ClusterOrder ExternalIP ExternalIPPool ExternalIPAttachment ComputeInstance BareMetalInstance Subnet Tenant",
    ),
    ("osac.openshift.io/v1alpha1", "VirtualNetwork NATGateway SecurityGroup PublicIP PublicIPPool PublicIPAttachment"),
    ("agent-install.openshift.io/v1beta1", "Agent InfraEnv NMStateConfig"),
    ("rbac.authorization.k8s.io/v1", "Role"),
    ("discovery.k8s.io/v1", "EndpointSlice"),
    ("hypershift.openshift.io/v1beta1", "HostedCluster NodePool"),
    ("config.openshift.io/v1", "ClusterOperator*"),
    ("operators.coreos.com/v1", "OperatorGroup"),
    ("operators.coreos.com/v1alpha1", "Subscription"),
    ("cert-manager.io/v1", "ClusterIssuer*"),
    ("metallb.io/v1beta1", "MetalLB IPAddressPool L2Advertisement BGPAdvertisement"),
    ("metallb.io/v1beta2", "BGPPeer"),
];

#[derive(Clone)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub namespaced: bool,
}

impl Kind {
    pub fn plural(&self) -> String {
        format!("{}s", self.name.to_lowercase())
    }

    pub fn is_of(&self, object: &Value) -> bool {
        object["apiVersion"] == self.api_version && object["kind"] == self.name
    }

    fn described(&self) -> Value {
        json!({
            "name": self.plural(),
            "singularName": self.name.to_lowercase(),
            "kind": self.name,
            "namespaced": self.namespaced,
            "verbs": ["create", "delete", "get", "list", "patch", "update", "watch"],
        })
    }
}

/// The usual kinds, and those of the site's own objects.
pub fn all(objects: &[Value]) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for (api_version, names) in USUAL {
        kinds.extend(names.split(' ').map(|name| Kind {
            api_version: api_version.to_owned(),
            name: name.trim_end_matches('*').to_owned(),
            namespaced: !name.ends_with('*'),
        }));
    }
    for object in objects {
        if !kinds.iter().any(|kind| kind.is_of(object)) {
            kinds.push(Kind {
                api_version: object["apiVersion"].text(),
                name: object["kind"].text(),
                namespaced: object["metadata"]["namespace"].is_set(),
            });
        }
    }
    kinds
}

/// `None` if no kind has this version.
pub fn resource_list(kinds: &[Kind], api_version: &str) -> Option<Value> {
    let resources: Vec<Value> =
        kinds.iter().filter(|kind| kind.api_version == api_version).map(Kind::described).collect();
    if resources.is_empty() {
        return None;
    }
    Some(json!({"kind": "APIResourceList", "groupVersion": api_version, "resources": resources}))
}

pub fn group_list(kinds: &[Kind]) -> Value {
    let mut versions_by_group = IndexMap::<&str, IndexSet<&str>>::new();
    for (group, version) in kinds.iter().filter_map(|kind| kind.api_version.split_once('/')) {
        versions_by_group.entry(group).or_default().insert(version);
    }
    let mut groups = Vec::new();
    for (group, versions) in versions_by_group {
        let describe = |version| json!({"groupVersion": format!("{group}/{version}"), "version": version});
        let versions: Vec<Value> = versions.into_iter().map(describe).collect();
        groups.push(json!({"name": group, "preferredVersion": versions.first(), "versions": versions}));
    }
    json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
}
