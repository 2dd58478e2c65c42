//! Whose an object is that does not tell its owner's namespace, as those of OSAC's roles and of older releases do not.
//! The resources of that name on the hub decide.

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::Fault;
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::Value;
use rackwright_core::value::address::parse_network;

use crate::keys::{ALLOCATED_ADDRESS, API_ENDPOINT, INFRASTRUCTURE_FINALIZER, OSAC_API};
use crate::owner::Owner;

/// The resources of one kind and name, in every namespace.
pub struct Namesakes(Vec<Value>);

impl Namesakes {
    /// Some jobs need no hub, or may read only their own namespace. They go on, with a warning.
    pub fn of(call: &ModuleCall<'_>, owner: &Owner) -> Result<Self> {
        let not_known = |why: &str| {
            let name = owner.without_namespace().described();
            call.journal.warn(format!("whether {name} is in another namespace too is not known: {why}"));
            Ok(Self(Vec::new()))
        };
        let hub = match call.cluster() {
            Ok(hub) => hub,
            Err(failure) => return not_known(&failure.message),
        };
        let list = || match hub.find(OSAC_API, owner.api_kind(), None)? {
            Some(all) => all.list(&Selector::named(&owner.name)),
            None => Ok(Vec::new()),
        };
        match list() {
            Ok(resources) => Ok(Self(resources)),
            Err(error) if error.fault == Fault::Status(403) => not_known(&error.message),
            Err(error) => Err(error.with_hint("The hub is asked whether another namespace has this name").into()),
        }
    }

    pub fn has(&self, owner: &Owner) -> bool {
        self.0.iter().any(|resource| resource["metadata"]["namespace"].as_str() == owner.namespace.as_deref())
    }

    pub fn has_another_than(&self, owner: &Owner) -> bool {
        self.0.len() > usize::from(self.has(owner))
    }

    /// One in another namespace than `owner`'s that passes `test`.
    pub fn other_that(&self, owner: &Owner, test: impl Fn(&Value) -> bool) -> Option<Owner> {
        let mut passing = self.0.iter().filter(|resource| test(resource));
        passing.find_map(|resource| owner.namesake_in(resource["metadata"]["namespace"].as_str()))
    }

    /// As [`Self::first_that`]. An object that fits none of several has been edited, and is one of theirs all the same.
    pub fn likeliest(&self, fits: impl Fn(&Value) -> bool) -> Option<&str> {
        self.first_that(fits).or_else(|| self.first_that(|_| self.are_several()))
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// The namespace of the resource that the object `fits`. Of several, one that is ready, and then the oldest.
    pub fn first_that(&self, fits: impl Fn(&Value) -> bool) -> Option<&str> {
        let rank = |resource: &&Value| {
            let metadata = &resource["metadata"];
            (!is_ready(resource), metadata["creationTimestamp"].to_string(), metadata["namespace"].to_string())
        };
        let first = self.0.iter().filter(|resource| fits(resource)).min_by_key(rank)?;
        first["metadata"]["namespace"].as_str()
    }
}

fn is_ready(resource: &Value) -> bool {
    resource["status"]["phase"].as_str() == Some("Ready")
}

/// Whether a job has published this ClusterOrder.
pub fn has_vips(order: &Value) -> bool {
    order["metadata"]["annotations"][API_ENDPOINT].truthy()
}

/// Whether a cluster job has started on this ClusterOrder, and no removal has finished.
pub fn is_under_way(order: &Value) -> bool {
    order["metadata"]["finalizers"].listed().contains(&INFRASTRUCTURE_FINALIZER.into())
}

/// Whether `prefix` is one of the resource's networks, or its address.
pub fn asks_for(resource: &Value, prefix: IpNet) -> bool {
    let spec = &resource["spec"];
    let address = &resource["metadata"]["annotations"][ALLOCATED_ADDRESS];
    let mut own = [&spec["ipv4Cidr"], &spec["ipv6Cidr"], &spec["cidrs"], address].into_iter().flat_map(Value::listed);
    own.any(|own| parse_network(own.to_string().trim()) == Some(prefix))
}

/// The namesake of `owner` that an object is for, if it is not for `owner`.
pub fn rival_of(call: &ModuleCall<'_>, owner: &Owner, fits: impl Fn(&Value) -> bool) -> Result<Option<Owner>> {
    if owner.namespace.is_none() {
        return Ok(None);
    }
    Ok(owner.namesake_in(Namesakes::of(call, owner)?.first_that(fits)))
}

/// Whether the job may go on. Where `first` has the name, a creation fails, and a removal has nothing to remove.
pub fn may_go_on(call: &ModuleCall<'_>, owner: &Owner, state: Presence, first: Option<Owner>) -> Result<bool> {
    let Some(first) = first else { return Ok(true) };
    if state == Presence::Present {
        return Err(owner.refused_for(&first));
    }
    call.journal.warn(owner.leaves_alone(&first));
    Ok(false)
}

/// Fails if a resource's `parent` was refused for `first`. Without such a parent, the resource means `first` itself.
pub fn check_parent(call: &ModuleCall<'_>, parent: &Owner, first: Option<Owner>) -> Result<()> {
    let Some(first) = first else { return Ok(()) };
    if Namesakes::of(call, parent)?.has(parent) { Err(parent.refused_for(&first)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resource(namespace: &str, year: u32, phase: &str) -> Value {
        let metadata = json!({"namespace": namespace, "creationTimestamp": format!("{year}-01-01T00:00:00Z")});
        json!({"metadata": metadata, "status": {"phase": phase}}).into()
    }

    #[test]
    fn what_fits_comes_first_then_what_is_ready_then_the_oldest() {
        let all =
            Namesakes(vec![resource("a", 2025, "Ready"), resource("b", 2024, "Ready"), resource("c", 2020, "Failed")]);
        assert_eq!(all.first_that(|_| true), Some("b"));
        assert_eq!(all.first_that(|resource| !is_ready(resource)), Some("c"));
        assert_eq!(all.first_that(|_| false), None);
        assert_eq!(all.likeliest(|_| false), Some("b"));
        assert_eq!(Namesakes(vec![resource("a", 2025, "Ready")]).likeliest(|_| false), None);
    }
}
