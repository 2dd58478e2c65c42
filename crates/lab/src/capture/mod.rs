//! Describes a live site as a site file. Only what the roles read is kept, by name, so that no secret can come along.

mod netris;
mod nico;

use base64::Engine;
use rackwright_clients::dns::query::NameServer;
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector};
use rackwright_clients::{Error, Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::{Map, Value, map, secret};
use rackwright_osac::hub::agents::AGENT_API;
use rackwright_osac::hub::{HYPERSHIFT_API, OSAC_API as OSAC};

use super::site::{self, Site};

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

pub fn capture(environment: &Environment) -> Result<Site> {
    let gate = Gate::new(true).with_settings(environment)?;
    let hub = Cluster::connect(&Credentials::default(), environment, &gate, None)?;
    let objects = objects_of(&hub, &ON_HUB)?;
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"].as_str() == Some(kind));
    let guests = of_kind("HostedCluster").filter_map(|hosted| {
        guest(&hub, hosted, &gate.impatient())
            .inspect_err(|error| {
                tracing::warn!("the guest cluster {} is left out: {error}", hosted["metadata"]["name"])
            })
            .ok()
    });
    let (guests, clusters) = (
        guests.collect(),
        of_kind("ClusterOrder").map(|order| order["metadata"]["name"].to_string()).collect::<Vec<_>>(),
    );
    Ok(Site {
        version: site::VERSION,
        netris: environment
            .first(&["NETRIS_CONTROLLER_URL"])
            .map(|_| netris::capture(environment, &gate))
            .transpose()?,
        nico: environment.first(&["NVIDIA_BMM_API_URL"]).map(|_| nico::capture(environment, &gate)).transpose()?,
        controllers: false,
        dns: dns(environment, &clusters, &gate)?,
        hub: objects,
        guests,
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
        let found = cluster.find(version, kind, None)?.map(|collection| collection.list(&selector)).transpose()?;
        objects.extend(found.into_iter().flatten().map(|object| reduced(&object, fields)));
    }
    Ok(objects)
}

fn reduced(object: &Value, fields: &[&str]) -> Value {
    let mut kept = Map::new();
    let annotations = object["metadata"]["annotations"].as_map().into_iter().flatten();
    let own = annotations.filter(|(key, _)| {
        key.to_string().split_once('/').is_some_and(|(domain, _)| {
            domain.ends_with("openshift.io") || domain.starts_with("metallb.") || domain == "k8s.ovn.org"
        })
    });
    let annotations = Some(own.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>())
        .filter(|annotations| !annotations.is_empty());
    for path in ["apiVersion", "kind", "metadata.namespace", "metadata.name", "metadata.labels", "metadata.annotations"]
        .iter()
        .chain(fields)
    {
        let value = if *path == "metadata.annotations" {
            annotations.clone().into()
        } else {
            path.split('.').fold(object, |inner, key| &inner[key]).clone()
        };
        if let Some(nested) = path
            .rsplit('.')
            .fold(value.clone(), |inner, key| map! { key => inner }.into())
            .as_map()
            .filter(|_| !value.is_null())
        {
            rackwright_core::value::merge_deep(&mut kept, nested);
        }
    }
    secret::hide(&kept.into())
}

fn guest(hub: &Cluster, hosted: &Value, gate: &Gate) -> Result<site::Guest> {
    let (namespace, name) =
        (hosted["metadata"]["namespace"].to_string(), hosted["status"]["kubeconfig"]["name"].to_string());
    let secret = hub
        .collection("v1", "Secret", Some(&namespace))?
        .get(&name)?
        .ok_or_else(|| Error::permanent("it has no kubeconfig yet"))?;
    let kubeconfig = base64::engine::general_purpose::STANDARD
        .decode(secret["data"]["kubeconfig"].to_string())
        .map_err(Error::permanent)?;
    let objects = objects_of(&Cluster::apart(&(*String::from_utf8_lossy(&kubeconfig)).into(), gate, None)?, &IN_GUEST)?;
    Ok(site::Guest { kubeconfig_secret: format!("{namespace}/{name}"), objects })
}

fn dns(environment: &Environment, clusters: &[String], gate: &Gate) -> Result<Option<site::Dns>> {
    let Some(zone) = environment
        .first(&["EXTERNAL_ACCESS_BASE_DOMAIN"])
        .filter(|_| environment.first(&["DNS_CLASS"]).is_none_or(|class| !class.contains("no")))
    else {
        return Ok(None);
    };
    let named =
        environment.first(&["DNS_SERVER", "DNS_RESOLVER"]).map(|server| Ok(vec![NameServer::new(&server, gate)]));
    let server = named
        .unwrap_or_else(|| NameServer::of_this_machine(gate))?
        .into_iter()
        .next()
        .ok_or_else(|| Error::permanent("this machine has no resolver: set DNS_RESOLVER"))?;
    let mut records = Vec::new();
    for name in clusters
        .iter()
        .flat_map(|cluster| ["api", "api-int", "*.apps"].map(|label| format!("{label}.{cluster}.{zone}")))
    {
        let answers = [server.ask(&name, "A")?, server.ask(&name, "AAAA")?].concat();
        records.extend(answers.iter().filter_map(|record| {
            Some(site::DnsRecord { name: name.clone(), address: record.data.ip_addr()?, ttl: record.ttl })
        }));
    }
    Ok(Some(site::Dns { zone, records }))
}
