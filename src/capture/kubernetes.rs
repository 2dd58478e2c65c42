//! A live hub and its guests, as a site file has them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_clients::{Error, Gate, Result};
use rackwright_core::value::{Map, Value, map, merge_deep, secret};
use rackwright_lab::site;
use rackwright_osac::hub::agents::AGENT_API;
use rackwright_osac::hub::{HYPERSHIFT_API, OSAC_API as OSAC};

/// The fields that are kept of every object, beside some of its annotations.
const IDENTITY: [&str; 5] = ["apiVersion", "kind", "metadata.namespace", "metadata.name", "metadata.labels"];
/// Of each job in a resource's status. Its message may quote anything.
const OF_A_JOB: [&str; 4] = ["jobID", "type", "state", "timestamp"];

/// The version and kind, the one name to look for if any, and the fields to keep.
type Wanted = (&'static str, &'static str, Option<&'static str>, &'static [&'static str]);
const ON_HUB: [Wanted; 23] = [
    ("v1", "Namespace", None, &[]),
    (OSAC, "ClusterOrder", None, &["spec.templateID", "spec.nodeRequests", "spec.network", "spec.releaseImage"]),
    (OSAC, "Tenant", None, &[]),
    (OSAC, "ExternalIPPool", None, &["spec"]),
    (OSAC, "ExternalIP", None, &["spec.pool", "status.attached", "status.address"]),
    (OSAC, "ExternalIPAttachment", None, &["spec"]),
    (OSAC, "ComputeInstance", None, &[]),
    (OSAC, "BareMetalInstance", None, &["status.networkAttachmentStatuses"]),
    (OSAC, "VirtualNetwork", None, &["spec"]),
    (OSAC, "Subnet", None, &["spec"]),
    (OSAC, "SecurityGroup", None, &["spec"]),
    (OSAC, "NATGateway", None, &["spec"]),
    (HYPERSHIFT_API, "HostedCluster", None, &["status.kubeconfig"]),
    (HYPERSHIFT_API, "NodePool", None, &["spec", "status.replicas"]),
    (AGENT_API, "Agent", None, &["spec.approved", "spec.hostname", "status.inventory.interfaces"]),
    (AGENT_API, "InfraEnv", None, &["spec.nmStateConfigLabelSelector"]),
    (AGENT_API, "NMStateConfig", None, &["spec"]),
    ("metallb.io/v1beta1", "IPAddressPool", None, &["spec"]),
    ("metallb.io/v1beta1", "L2Advertisement", None, &["spec"]),
    ("v1", "Service", Some("kube-apiserver"), &["spec.type", "spec.ports", "status"]),
    ("v1", "Service", None, &["spec.type", "spec.ports", "spec.selector", "status"]),
    ("v1", "ConfigMap", Some("rackwright-ip-registry"), &["data"]),
    ("v1", "ConfigMap", Some("nico-ip-registry"), &["data"]),
];
const IN_GUEST: [Wanted; 14] = [
    ("v1", "Node", None, &["status.conditions"]),
    ("metallb.io/v1beta2", "BGPPeer", None, &["spec.myASN", "spec.peerASN", "spec.peerAddress", "spec.nodeSelectors"]),
    ("metallb.io/v1beta1", "BGPAdvertisement", Some("ingress-bgp-advertisement"), &["spec"]),
    ("v1", "Namespace", Some("kube-system"), &[]),
    ("v1", "Namespace", Some("openshift-ingress"), &[]),
    ("v1", "Namespace", Some("metallb-system"), &[]),
    ("config.openshift.io/v1", "ClusterOperator", Some("network"), &["status.conditions"]),
    ("v1", "Pod", None, &["status.phase"]),
    ("operators.coreos.com/v1", "OperatorGroup", Some("metallb-operator-operatorgroup"), &[]),
    (
        "operators.coreos.com/v1alpha1",
        "Subscription",
        Some("metallb-operator"),
        &["spec.name", "spec.channel", "spec.source", "spec.sourceNamespace"],
    ),
    ("metallb.io/v1beta1", "MetalLB", Some("metallb"), &[]),
    ("metallb.io/v1beta1", "IPAddressPool", Some("ingress-ipaddresspool"), &["spec"]),
    ("metallb.io/v1beta1", "L2Advertisement", Some("ingress-l2-advertisement"), &["spec"]),
    ("v1", "Service", Some("external-ingress"), &["spec"]),
];

pub fn hub_objects(hub: &Cluster) -> Result<Vec<Value>> {
    objects_of(hub, &ON_HUB)
}

pub fn guest(hub: &Cluster, hosted: &Value, gate: &Gate) -> Result<site::Guest> {
    let namespace = hosted["metadata"]["namespace"].to_string();
    let secret_name = hosted["status"]["kubeconfig"]["name"].to_string();
    let secret = hub.collection("v1", "Secret", Some(&namespace))?.get(&secret_name)?;
    let secret = secret.ok_or_else(|| Error::permanent("it has no kubeconfig yet"))?;
    let kubeconfig = BASE64.decode(secret["data"]["kubeconfig"].to_string()).map_err(Error::permanent)?;
    let kubeconfig = Value::from(&*String::from_utf8_lossy(&kubeconfig));
    let objects = objects_of(&Cluster::apart(&kubeconfig, gate, None)?, &IN_GUEST)?;
    Ok(site::Guest {
        kubeconfig_secret: format!("{namespace}/{secret_name}"),
        objects: objects.iter().map(Value::to_json).collect(),
    })
}

fn objects_of(cluster: &Cluster, wanted: &[Wanted]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for (version, kind, name, fields) in wanted {
        let selector = match (*kind, name) {
            (_, Some(name)) => Selector::named(name),
            ("Pod", _) => Selector::labelled("app=konnectivity-agent"),
            ("Service", _) => Selector::labelled("osac.openshift.io/managed-by=osac-fulfillment"),
            _ => Selector::default(),
        };
        if let Some(collection) = cluster.find(version, kind, None)? {
            objects.extend(collection.list(&selector)?.iter().map(|object| reduced(object, fields)));
        }
    }
    Ok(objects)
}

fn reduced(object: &Value, fields: &[&str]) -> Value {
    let mut kept = Map::new();
    for path in IDENTITY {
        keep(&mut kept, path, field_at(object, path).clone());
    }
    let mut annotations = object["metadata"]["annotations"].as_map().cloned().unwrap_or_default();
    annotations.retain(|key, _| is_read_by_roles(&key.to_string()));
    if !annotations.is_empty() {
        keep(&mut kept, "metadata.annotations", annotations.into());
    }
    for path in fields {
        keep(&mut kept, path, field_at(object, path).clone());
    }
    for path in ["status.taskInput", "status.networkManagers", "status.networkType"] {
        keep(&mut kept, path, field_at(object, path).clone());
    }
    for path in ["status.provisioningJobs", "status.jobs"] {
        let jobs = field_at(object, path).as_list().map(|jobs| jobs.iter().map(reduced_job).collect::<Value>());
        keep(&mut kept, path, jobs.into());
    }
    secret::hide(&kept.into())
}

fn reduced_job(job: &Value) -> Map {
    OF_A_JOB.iter().filter_map(|key| Some(((*key).into(), job.get(key)?.clone()))).collect()
}

fn is_read_by_roles(annotation: &str) -> bool {
    let Some((domain, _)) = annotation.split_once('/') else { return false };
    domain.ends_with("openshift.io") || domain.starts_with("metallb.") || domain == "k8s.ovn.org"
}

fn field_at<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |inner, key| &inner[key])
}

/// Puts `value` at `path`, unless it is null.
fn keep(kept: &mut Map, path: &str, value: Value) {
    if value.is_null() {
        return;
    }
    let nested = path.rsplit('.').fold(value, |inner, key| map! { key => inner }.into());
    if let Some(nested) = nested.as_map() {
        merge_deep(kept, nested);
    }
}
