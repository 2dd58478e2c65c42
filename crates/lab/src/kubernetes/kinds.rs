//! The kinds that a simulated cluster serves.

use rackwright_core::value::{Value, map};

/// Each version, with its kinds. A `*` marks one that has no namespace.
const USUAL: [(&str, &str); 13] = [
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
        object["apiVersion"].as_str() == Some(&self.api_version) && object["kind"].as_str() == Some(&self.name)
    }
}

/// The usual kinds, and those of the site's own objects.
pub fn all(objects: &[Value]) -> Vec<Kind> {
    let usual = USUAL.iter().flat_map(|(version, names)| {
        names.split(' ').map(|name| Kind {
            api_version: (*version).to_owned(),
            name: name.trim_end_matches('*').to_owned(),
            namespaced: !name.ends_with('*'),
        })
    });
    let mut kinds: Vec<_> = usual.collect();
    for object in objects {
        if !kinds.iter().any(|kind| kind.is_of(object)) {
            kinds.push(Kind {
                api_version: object["apiVersion"].to_string(),
                name: object["kind"].to_string(),
                namespaced: object["metadata"]["namespace"].truthy(),
            });
        }
    }
    kinds
}

pub fn resource_list(kinds: &[Kind], api_version: &str) -> Option<Value> {
    let verbs = vec!["create", "delete", "get", "list", "patch", "update", "watch"];
    let resources: Value = kinds.iter().filter(|kind| kind.api_version == api_version).map(|kind| {
        map! { "name" => kind.plural(), "singularName" => kind.name.to_lowercase(), "kind" => &kind.name, "namespaced" => kind.namespaced, "verbs" => verbs.clone() }
    }).collect();
    resources
        .truthy()
        .then(|| map! { "kind" => "APIResourceList", "groupVersion" => api_version, "resources" => resources }.into())
}

pub fn group_list(kinds: &[Kind]) -> Value {
    let mut groups = indexmap::IndexMap::<&str, indexmap::IndexSet<&str>>::new();
    kinds
        .iter()
        .filter_map(|kind| kind.api_version.split_once('/'))
        .for_each(|(group, version)| groups.entry(group).or_default().extend([version]));
    let described = groups.iter().map(|(group, versions)| {
        let versions: Vec<_> = versions
            .iter()
            .map(|version| map! { "groupVersion" => format!("{group}/{version}"), "version" => *version })
            .collect();
        map! { "name" => *group, "preferredVersion" => versions.first().cloned(), "versions" => versions }
    });
    map! { "kind" => "APIGroupList", "apiVersion" => "v1", "groups" => described.collect::<Value>() }.into()
}
