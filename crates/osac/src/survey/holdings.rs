//! Every object with its owner: the signs on an object, held against the hub.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use super::hub::Hub;
use super::resource::{Resource, reference_to};
use super::signs::Object;
use crate::keys::ALLOCATED_ADDRESS;
use crate::namesakes::has_vips;
use crate::owner::Owner;

pub struct Holdings<'s> {
    pub all: Vec<Holding<'s>>,
    by_address: BTreeMap<IpAddr, Vec<usize>>,
    /// By the reference to its owner.
    by_resource: HashMap<String, Vec<usize>>,
}

pub struct Holding<'s> {
    pub object: Object,
    pub holder: Holder<'s>,
    /// Which of its owner's addresses it uses. Empty for what has none of its own.
    pub purpose: String,
}

pub enum Holder<'s> {
    Live(&'s Resource),
    Gone(Owner),
    /// Its kind, or its namespace, could not be read.
    Unknown(Owner),
    /// It was never OSAC's.
    Foreign,
}

impl Holder<'_> {
    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Live(resource) => Some(&resource.owner),
            Self::Gone(owner) | Self::Unknown(owner) => Some(owner),
            Self::Foreign => None,
        }
    }

    pub fn reference(&self) -> Option<String> {
        self.owner().map(reference_to)
    }
}

/// What all the objects of one name say together.
#[derive(Default)]
struct Testimony {
    /// By kind and name.
    namespaces: HashMap<(String, String), String>,
    surely_osacs: HashSet<(String, String)>,
}

fn name_of(owner: &Owner) -> (String, String) {
    (owner.kind.clone(), owner.name.clone())
}

impl Testimony {
    fn of(objects: &[Object]) -> Self {
        let mut testimony = Self::default();
        for owner in objects.iter().filter(|object| object.is_surely_osacs).flat_map(|object| &object.candidates) {
            testimony.surely_osacs.insert(name_of(owner));
            if let Some(namespace) = &owner.namespace {
                testimony.namespaces.entry(name_of(owner)).or_insert(namespace.clone());
            }
        }
        testimony
    }

    /// With the namespace that a claim or a description of that name gives.
    fn completed(&self, owner: &Owner) -> Owner {
        let namespace = owner.namespace.as_ref().or(self.namespaces.get(&name_of(owner)));
        Owner { namespace: namespace.cloned(), ..owner.clone() }
    }

    fn judge<'s>(&self, object: Object, hub: &'s Hub) -> Holding<'s> {
        let candidates: Vec<Owner> = object.candidates.iter().map(|owner| self.completed(owner)).collect();
        for owner in &candidates {
            if let Some(resource) = resource_of(owner, object.address(), hub) {
                return Holding { holder: Holder::Live(resource), purpose: owner.purpose.clone(), object };
            }
        }
        let Some(owner) = candidates.into_iter().find(|owner| self.surely_osacs.contains(&name_of(owner))) else {
            return Holding { holder: Holder::Foreign, purpose: String::new(), object };
        };
        let is_gone = hub.knows_all(owner.api_kind(), owner.namespace.as_deref());
        let resource = owner.for_purpose("");
        let holder = if is_gone { Holder::Gone(resource) } else { Holder::Unknown(resource) };
        Holding { holder, purpose: owner.purpose, object }
    }
}

/// Of several namesakes, the oldest that a job has worked on.
fn resource_of<'s>(owner: &Owner, address: Option<IpAddr>, hub: &'s Hub) -> Option<&'s Resource> {
    let mut named = hub.named(owner.api_kind(), &owner.name);
    named.retain(|resource| owner.namesake_in(Some(resource.namespace())).is_none());
    let has_the_address = |resource: &Resource| address.is_some() && resource.address_in(ALLOCATED_ADDRESS) == address;
    let worked_on = named.iter().find(|resource| has_vips(&resource.object) || has_the_address(resource));
    worked_on.or(named.first()).copied()
}

impl<'s> Holdings<'s> {
    pub fn of(objects: Vec<Object>, hub: &'s Hub) -> Self {
        let testimony = Testimony::of(&objects);
        let mut holdings = Self { all: Vec::new(), by_address: BTreeMap::new(), by_resource: HashMap::new() };
        for (at, object) in objects.into_iter().enumerate() {
            let holding = testimony.judge(object, hub);
            if let Some(address) = holding.object.address() {
                holdings.by_address.entry(address).or_default().push(at);
            }
            if let Some(reference) = holding.holder.reference() {
                holdings.by_resource.entry(reference).or_default().push(at);
            }
            holdings.all.push(holding);
        }
        holdings
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.by_address.keys().copied()
    }

    pub fn on(&self, address: IpAddr) -> Vec<&Holding<'s>> {
        self.by_address.get(&address).into_iter().flatten().map(|at| &self.all[*at]).collect()
    }

    pub fn of_resource(&self, resource: &Resource) -> Vec<&Holding<'s>> {
        self.left_by(&resource.owner)
    }

    pub fn left_by(&self, owner: &Owner) -> Vec<&Holding<'s>> {
        self.by_resource.get(&reference_to(owner)).into_iter().flatten().map(|at| &self.all[*at]).collect()
    }

    /// What the resource's objects are named after: its id, unless an older contract has made some under its name.
    pub fn name_for(&self, resource: &Resource) -> String {
        let is_under = |name: &str| {
            let own = self.of_resource(resource);
            own.iter().flat_map(|own| &own.object.candidates).any(|candidate| candidate.name == name)
        };
        let is_by_id =
            |by_id: &String| is_under(by_id) || (resource.task_input().truthy() && !is_under(resource.name()));
        resource.name_by_id().filter(is_by_id).unwrap_or(resource.name().to_owned())
    }

    /// Of an attachment, a gateway, or a cluster's way out.
    pub fn rule_name_for(&self, resource: &Resource, ending: &str) -> String {
        let name = self.name_for(resource);
        if name == resource.name() { format!("{name}{ending}") } else { name }
    }

    pub fn claimed(&self, resource: &Resource, purpose: &str) -> Option<IpAddr> {
        let own = self.of_resource(resource);
        own.iter().find(|holding| holding.purpose == purpose && holding.object.is_claim())?.object.address()
    }

    /// The address that the resource's first rule, reservation or Service for this purpose has.
    pub fn in_use(&self, resource: &Resource, purpose: &str) -> Option<IpAddr> {
        let own = self.of_resource(resource);
        own.iter().find(|holding| holding.purpose == purpose && !holding.object.is_claim())?.object.address()
    }
}
