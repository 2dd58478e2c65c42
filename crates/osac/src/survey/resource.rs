//! One of OSAC's resources, as the hub has it.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::Value;
use rackwright_core::value::address::parse_network;

use crate::contract::NETRIS;
use crate::keys::ALLOCATED_ADDRESS;
use crate::names;
use crate::owner::Owner;
use crate::request::strategy_of;

/// The states of a job that has not ended, as the operator records them.
const UNFINISHED: [&str; 3] = ["Pending", "Waiting", "Running"];

pub struct Resource {
    pub owner: Owner,
    pub object: Value,
    /// Why it may be changing right now.
    pub activity: Option<String>,
}

/// `clusterorder/osac/demo`, as findings name a resource.
pub fn reference_to(owner: &Owner) -> String {
    let kind = owner.api_kind().to_lowercase();
    match &owner.namespace {
        Some(namespace) => format!("{kind}/{namespace}/{}", owner.name),
        None => format!("{kind}/{}", owner.name),
    }
}

impl Resource {
    pub fn of(kind: &str, object: Value) -> Self {
        Self { owner: Owner::of_resource(kind, &object), activity: activity_of(&object), object }
    }

    pub fn name(&self) -> &str {
        &self.owner.name
    }

    pub fn namespace(&self) -> &str {
        self.owner.namespace.as_deref().unwrap_or_default()
    }

    pub fn reference(&self) -> String {
        reference_to(&self.owner)
    }

    pub fn spec(&self) -> &Value {
        &self.object["spec"]
    }

    /// A pool's.
    pub fn cidrs(&self) -> Vec<IpNet> {
        self.spec()["cidrs"].listed().iter().filter_map(|cidr| parse_network(cidr.to_string().trim())).collect()
    }

    /// How other resources name it.
    pub fn uuid(&self) -> Option<&str> {
        let label = format!("osac.openshift.io/{}-uuid", self.owner.api_kind().to_lowercase());
        self.object["metadata"]["labels"][&label].as_str()
    }

    /// `None` if it is blank.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.object["metadata"]["annotations"][key].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn address_in(&self, annotation: &str) -> Option<IpAddr> {
        self.annotation(annotation)?.parse().ok()
    }

    /// An ExternalIP's, as its tenant is told.
    pub fn allocated_address(&self) -> Option<IpAddr> {
        self.address_in(ALLOCATED_ADDRESS).or_else(|| self.object["status"]["address"].as_str()?.parse().ok())
    }

    pub fn strategy(&self) -> Option<String> {
        match self.object["status"]["networkManagers"]["fabric"]["ansibleRole"].as_str() {
            Some(NETRIS) => Some("netris".into()),
            Some(manager) => Some(manager.to_owned()),
            None => strategy_of(&self.object, None),
        }
    }

    /// What the operator's newest contract gives its tasks. Null under the older ones.
    pub fn task_input(&self) -> &Value {
        &self.object["status"]["taskInput"]
    }

    /// What that contract calls its objects.
    pub fn name_by_id(&self) -> Option<String> {
        self.uuid().filter(|id| names::is_id(id)).map(|id| names::of(self.owner.api_kind(), id))
    }

    /// Its owner has told the operator to keep its hands off.
    pub fn is_unmanaged(&self) -> bool {
        matches!(self.annotation("osac.openshift.io/management-state"), Some("manual" | "unmanaged"))
    }
}

fn activity_of(object: &Value) -> Option<String> {
    let status = &object["status"];
    let mut jobs = ["provisioningJobs", "jobs"].into_iter().flat_map(|key| status[key].listed());
    let running = jobs.find(|job| job["state"].as_str().is_some_and(|state| UNFINISHED.contains(&state)));
    if let Some(job) = running {
        return Some(format!("its job {} is {}", job["jobID"], job["state"].to_string().to_lowercase()));
    }
    let deleted_at = object["metadata"]["deletionTimestamp"].as_str()?;
    Some(format!("it is being deleted, since {deleted_at}"))
}
