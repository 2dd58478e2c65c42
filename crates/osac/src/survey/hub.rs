//! OSAC's resources and the clusters' control planes, with one list for each kind.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use parking_lot::Mutex;
use rackwright_ansible::modules::Result;
use rackwright_clients::kubernetes::{Cluster, LEASE, Selector, is_abandoned};
use rackwright_clients::{Fault, MOST_REQUESTS_AT_ONCE};
use rackwright_core::runtime;
use rackwright_core::value::Value;

use super::resource::Resource;
use super::settings::Settings;
use super::unread::Unreadable;
use crate::hub::HYPERSHIFT_API;
use crate::hub::metallb::assigned;
use crate::keys::{ORDER_LABEL, OSAC_API};

const KINDS: [&str; 14] = [
    "ClusterOrder",
    "ExternalIPPool",
    "ExternalIP",
    "ExternalIPAttachment",
    "NATGateway",
    "VirtualNetwork",
    "Subnet",
    "SecurityGroup",
    "BareMetalInstance",
    "NetworkAttachment",
    "FabricDomain",
    "PublicIPPool",
    "PublicIP",
    "PublicIPAttachment",
];

#[derive(Default)]
pub struct Hub {
    /// Without the kinds that could not be read.
    kinds: HashMap<&'static str, OfKind>,
    control_planes: Option<ControlPlanes>,
}

#[derive(Default)]
struct OfKind {
    /// The oldest first.
    all: Vec<Resource>,
    by_name: HashMap<String, Vec<usize>>,
    by_uuid: HashMap<String, usize>,
    /// Set if no other namespace could be listed.
    only_namespace: Option<String>,
}

struct ControlPlanes {
    /// The namespaces that are labelled for an order, by its name.
    namespaces: HashMap<String, Vec<String>>,
    /// The Services `kube-apiserver`, by namespace.
    services: HashMap<String, Value>,
    /// By name.
    hosted: HashMap<String, Vec<Value>>,
}

/// Where a cluster's API server answers on the hub.
pub struct ApiService {
    /// As `namespace/name`.
    pub name: String,
    pub exists: bool,
    pub address: Option<IpAddr>,
    pub port: Option<u16>,
}

impl Hub {
    pub fn read(cluster: &Cluster, namespace: Option<&str>, settings: &Settings, unread: &Unreadable) -> Self {
        if unread.noting("the hub", check_is_hub(cluster)).is_none() {
            return Self::default();
        }
        let kinds = Mutex::new(HashMap::new());
        let mut control_planes = None;
        let read_kind = |kind: &&'static str| {
            let listed = unread.noting(&format!("the hub's {kind}s"), OfKind::read(cluster, kind, namespace, unread));
            kinds.lock().extend(listed.map(|listed| (*kind, listed)));
        };
        runtime::side_by_side(vec![
            Box::new(|| drop(runtime::in_parallel(&KINDS, MOST_REQUESTS_AT_ONCE, read_kind))),
            Box::new(|| control_planes = unread.noting("the control planes", ControlPlanes::read(cluster))),
        ]);
        let mut hub = Self { kinds: kinds.into_inner(), control_planes };
        unread.noting("the jobs' leases", hub.note_leases(cluster, settings));
        hub
    }

    /// A cluster's job holds a lease, also one that no operator launched.
    fn note_leases(&mut self, cluster: &Cluster, settings: &Settings) -> Result<()> {
        let Some(orders) = self.kinds.get_mut("ClusterOrder") else { return Ok(()) };
        let beside_orders = orders.all.iter().map(|order| order.namespace().to_owned());
        let namespaces: BTreeSet<String> = beside_orders.chain(settings.job_namespace.clone()).collect();
        let only = namespaces.first().filter(|_| namespaces.len() == 1);
        for lease in list(cluster, LEASE, only.map(String::as_str), &Selector::default())? {
            let name = lease["metadata"]["name"].to_string();
            let order = name.strip_prefix("cluster-").and_then(|rest| rest.strip_suffix("-lock"));
            let Some(order) = order.filter(|_| !is_abandoned(&lease)) else { continue };
            for at in orders.by_name.get(order).into_iter().flatten() {
                let activity = format!("{} holds its lease", lease["spec"]["holderIdentity"]);
                orders.all[*at].activity.get_or_insert(activity);
            }
        }
        Ok(())
    }

    pub fn all(&self, kind: &str) -> &[Resource] {
        self.kinds.get(kind).map_or(&[], |listed| &listed.all)
    }

    /// Kind by kind, always in the same order.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        KINDS.iter().flat_map(|kind| self.all(kind))
    }

    /// By their own name, or the one made of their id. Of every namespace, the oldest first.
    pub fn named(&self, kind: &str, name: &str) -> Vec<&Resource> {
        let Some(listed) = self.kinds.get(kind) else { return Vec::new() };
        listed.by_name.get(name).into_iter().flatten().map(|at| &listed.all[*at]).collect()
    }

    /// What a field of `from` refers to: by its UUID, or else by its name in the same namespace.
    pub fn referred(&self, kind: &str, from: &Resource, reference: &Value) -> Option<&Resource> {
        let listed = self.kinds.get(kind)?;
        let reference = reference.as_str()?.trim();
        let by_name = || self.named(kind, reference).into_iter().find(|found| found.namespace() == from.namespace());
        listed.by_uuid.get(reference).map(|at| &listed.all[*at]).or_else(by_name)
    }

    /// The ExternalIP of an attachment or a gateway.
    pub fn lender_to(&self, borrower: &Resource) -> Option<&Resource> {
        let is_legacy = borrower.owner.api_kind().starts_with("PublicIP");
        let (kind, field) = if is_legacy { ("PublicIP", "publicIP") } else { ("ExternalIP", "externalIP") };
        let annotated = borrower.annotation(&format!("osac.openshift.io/{}-name", kind.to_lowercase()));
        self.referred(kind, borrower, &annotated.map_or(borrower.spec()[field].clone(), Value::from))
    }

    /// Whether a resource of this kind and namespace that is not listed surely does not exist.
    pub fn knows_all(&self, kind: &str, namespace: Option<&str>) -> bool {
        let covers = |listed: &OfKind| listed.only_namespace.is_none() || listed.only_namespace.as_deref() == namespace;
        self.kinds.get(kind).is_some_and(covers)
    }

    /// The label does not tell orders of one name apart. The operator's name for the namespace does.
    pub fn working_namespace(&self, order: &Resource) -> String {
        let labelled = self.control_planes.as_ref().and_then(|planes| planes.namespaces.get(order.name()));
        match labelled.map(Vec::as_slice) {
            Some([only]) => only.clone(),
            _ => format!("{}-{}", order.namespace(), order.name()),
        }
    }

    /// `None` if the Services could not be read.
    pub fn api_service(&self, order: &Resource) -> Option<ApiService> {
        let namespace = format!("{}-{}", self.working_namespace(order), order.name());
        let service = self.control_planes.as_ref()?.services.get(&namespace);
        let first_port = |service: &Value| service["spec"]["ports"].as_list()?.first()?["port"].as_int();
        Some(ApiService {
            name: format!("{namespace}/kube-apiserver"),
            exists: service.is_some(),
            address: service.and_then(assigned),
            port: service.and_then(first_port).and_then(|port| port.try_into().ok()),
        })
    }

    pub fn hosted_clusters(&self, name: &str) -> &[Value] {
        let named = self.control_planes.as_ref().and_then(|planes| planes.hosted.get(name));
        named.map_or(&[], Vec::as_slice)
    }
}

/// On another cluster, every object in the controllers would look like an orphan.
fn check_is_hub(cluster: &Cluster) -> Result<()> {
    let orders = cluster.find(OSAC_API, "ClusterOrder", None)?;
    orders.ok_or_else(|| format!("{} does not serve the kind ClusterOrder, so it is not the hub", cluster.url()))?;
    Ok(())
}

/// A kind that the server lacks has no objects.
pub fn list(
    cluster: &Cluster,
    (api_version, kind): (&str, &str),
    namespace: Option<&str>,
    selector: &Selector,
) -> Result<Vec<Value>> {
    match cluster.find(api_version, kind, namespace)? {
        Some(collection) => Ok(collection.list(selector)?),
        None => Ok(Vec::new()),
    }
}

impl OfKind {
    fn read(cluster: &Cluster, kind: &str, namespace: Option<&str>, unread: &Unreadable) -> Result<Self> {
        let list_in = |namespace| list(cluster, (OSAC_API, kind), namespace, &Selector::default());
        match list_in(None) {
            Err(refusal) if refusal.fault() == Some(Fault::Status(403)) && namespace.is_some() => {
                let listed = Self::of(kind, list_in(namespace)?);
                unread.limit(&format!("the {kind}s of other namespaces"), refusal.message);
                Ok(Self { only_namespace: namespace.map(str::to_owned), ..listed })
            }
            objects => Ok(Self::of(kind, objects?)),
        }
    }

    fn of(kind: &str, mut objects: Vec<Value>) -> Self {
        objects.sort_by_cached_key(|object| object["metadata"]["creationTimestamp"].to_string());
        let mut listed = Self::default();
        for (at, object) in objects.into_iter().enumerate() {
            let resource = Resource::of(kind, object);
            for name in resource
                .name_by_id()
                .into_iter()
                .filter(|name| name != resource.name())
                .chain([resource.name().to_owned()])
            {
                listed.by_name.entry(name).or_default().push(at);
            }
            listed.by_uuid.extend(resource.uuid().map(|uuid| (uuid.to_owned(), at)));
            listed.all.push(resource);
        }
        listed
    }
}

impl ControlPlanes {
    fn read(cluster: &Cluster) -> Result<Self> {
        let wanted = [
            (("v1", "Namespace"), Selector::labelled(ORDER_LABEL)),
            (("v1", "Service"), Selector::named("kube-apiserver")),
            ((HYPERSHIFT_API, "HostedCluster"), Selector::default()),
        ];
        let lists =
            runtime::in_parallel(&wanted, wanted.len(), |(kind, selector)| list(cluster, *kind, None, selector));
        let mut planes = Self { namespaces: HashMap::new(), services: HashMap::new(), hosted: HashMap::new() };
        for object in lists.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            planes.add(object);
        }
        Ok(planes)
    }

    fn add(&mut self, object: Value) {
        let metadata = &object["metadata"];
        let name = metadata["name"].to_string();
        match object["kind"].as_str() {
            Some("Namespace") => {
                let order = metadata["labels"][ORDER_LABEL].to_string();
                self.namespaces.entry(order).or_default().push(name);
            }
            Some("Service") => drop(self.services.insert(metadata["namespace"].to_string(), object)),
            _ => self.hosted.entry(name).or_default().push(object),
        }
    }
}
