//! Which ClusterOrder has a cluster's name. Rules, DNS records and Agents' labels carry the name alone.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::Value;

use crate::backend::Backend;
use crate::claims::Registry;
use crate::namesakes::{Namesakes, has_vips, is_under_way, may_go_on};
use crate::owner::Owner;

pub struct ClusterName<'a> {
    pub owner: &'a Owner,
    pub backend: Backend,
    pub registry_namespace: &'a str,
}

impl ClusterName<'_> {
    /// Whether the job may go on: see [`may_go_on`].
    pub fn check(&self, call: &ModuleCall<'_>, state: Presence, orders: &Namesakes) -> Result<bool> {
        // An order that has left the hub may still have claims. The step that claims or removes sees to that.
        if !orders.has_another_than(self.owner) {
            return Ok(true);
        }
        let ledger = Registry::own(&call.cluster()?, self.registry_namespace)?.ledger()?;
        // A removal leaves the annotations. On Netris it is the claims that tell whether anything else is left.
        let may_be_published = self.backend != Backend::Netris || ledger.under_the_name_of(self.owner).next().is_some();
        let has_the_name = |order: &Value| is_under_way(order) || (may_be_published && has_vips(order));
        let first = ledger.namespace_with(self.owner).or_else(|| orders.first_that(has_the_name));
        if self.owner.namespace.is_none() && orders.are_several() {
            let name = &self.owner.name;
            return Err(format!("several namespaces have a ClusterOrder {name}: give the order's namespace").into());
        }
        may_go_on(call, self.owner, state, self.owner.namesake_in(first))
    }
}
