//! What `external_access` is asked to do.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster_name::ClusterName;
use crate::backend::Backend;
use crate::hub::agents::AGENT_API;
use crate::hub::vips::checked_vip;
use crate::keys::OSAC_API;
use crate::namesakes::Namesakes;
use crate::owner::Owner;

/// Checks a request to publish or withdraw a cluster. Gives `owner`, and `is_ours`, which is false in the removal of an
/// order whose name another namespace's has.
#[derive(Deserialize, JsonSchema)]
pub struct Access {
    state: String,
    order: Value,
    /// The cluster's.
    name: String,
    /// As `NETWORK_STEPS_COLLECTION`.
    backend: String,
    registry_namespace: String,
    /// To check, if it is known already.
    ingress_vip: Option<Value>,
}

pub fn access_info(call: &ModuleCall<'_>) -> Result<Map> {
    let access: Access = call.parse()?;
    let backend = Backend::named(&access.backend);
    let state = access.checked_state(backend)?;
    if state == Presence::Present {
        checked_vip("ingress", access.ingress_vip.as_ref(), backend.ipv4_only_part())?;
    }
    if state == Presence::Present && backend == Backend::Netris {
        look_up_kinds_ahead(call);
    }
    let owner = Owner::new(Owner::CLUSTER, access.order["metadata"]["namespace"].as_str(), &access.name);
    let orders = Namesakes::of(call, &owner)?;
    if state == Presence::Present && !orders.has(&owner) {
        access.check_order_exists(call)?;
    }
    let name = ClusterName { owner: &owner, backend, registry_namespace: &access.registry_namespace };
    Ok(map! { "owner" => owner.to_string(), "is_ours" => name.check(call, state, &orders)? })
}

/// The ingress VIP is checked against the hosts' NMStateConfigs.
fn look_up_kinds_ahead(call: &ModuleCall<'_>) {
    if let Ok(hub) = call.cluster() {
        call.in_background(move || Ok(hub.impatient().find(AGENT_API, "NMStateConfig", None).map(drop)?));
    }
}

impl Access {
    /// The error has all that is wrong.
    fn checked_state(&self, backend: Backend) -> Result<Presence> {
        let mut refusals = Vec::new();
        let state = self.state.trim().to_lowercase();
        if !["present", "absent"].contains(&state.as_str()) {
            refusals.push(format!("external_access_state must be present or absent, not '{}'", self.state));
        }
        if let Some(kind) = self.order["kind"].as_str().filter(|kind| *kind != "ClusterOrder") {
            refusals.push(format!("external_access needs a ClusterOrder, not a {kind}"));
        }
        let lacks_namespace = state != "absent" && self.order["metadata"]["namespace"].is_null();
        if self.name.is_empty() || lacks_namespace {
            let ways = "as --resource or as osac_job_vars.resource";
            refusals.push(format!("give a ClusterOrder with its name and namespace, {ways}"));
        }
        if !backend.publishes() {
            let remark = if backend == Backend::OpenStack { "(OpenStack) " } else { "" };
            refusals.push(format!(
                "the backend '{}' {remark}is not supported: set NETWORK_STEPS_COLLECTION or network_steps_collection \
                 to netris.steps, nico.steps, agentless_net.steps or ci.steps",
                self.backend
            ));
        }
        if !refusals.is_empty() {
            return Err(refusals.join("; ").into());
        }
        Ok(if state == "absent" { Presence::Absent } else { Presence::Present })
    }

    /// The last step annotates it.
    fn check_order_exists(&self, call: &ModuleCall<'_>) -> Result<()> {
        let metadata = &self.order["metadata"];
        let orders = call.cluster()?.collection(OSAC_API, "ClusterOrder", metadata["namespace"].as_str())?;
        let name = metadata["name"].to_string();
        orders.get(&name)?.ok_or_else(|| format!("the {} does not exist", orders.describe(&name)))?;
        Ok(())
    }
}
