//! Changing a V-Net that others change too, and waiting for the change to reach the switches.

use parking_lot::Mutex;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::{Terms, Waited};
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::vnet::{VNETS, write_shape};
use rackwright_core::context::RunContext;
use rackwright_core::value::Value;

const POLL_SECONDS: f64 = 5.0;
const USUAL_TIMEOUT_SECONDS: f64 = 300.0;

/// The hosts of one run take turns without asking the hub.
#[derive(Default)]
struct Rewriting(Mutex<()>);

/// Netris has no version to compare, so the V-Net is read again under a lock, just before it is written.
pub fn rewrite(
    call: &ModuleCall<'_>,
    netris: &Netris,
    permit: &Permit,
    (lock_namespace, id): (&str, i64),
    edit: impl Fn(&Value) -> Value,
) -> Result<()> {
    let in_this_run = RunContext::current().kept::<Rewriting>();
    let _turn = in_this_run.0.lock();
    let _lease = match lock_namespace.trim() {
        namespace if namespace.is_empty() || call.mode != Mode::Apply => None,
        namespace => Some(call.cluster()?.lock(permit, &Terms::brief(namespace, &format!("netris-vnet-{id}")))?),
    };
    let now = netris.always_fresh().get(VNETS, id)?;
    Ok(netris.replace(permit, VNETS, id, &write_shape(&edit(&now)))?)
}

/// Netris accepts a change at once, and is then `provisioning` until the switches have it.
pub fn await_provisioned(call: &ModuleCall<'_>, netris: &Netris, id: i64, timeout: Option<f64>) -> Result<()> {
    await_that(call, netris, id, timeout, is_provisioned)
}

/// As [`await_provisioned`], for a V-Net that is to carry a host's traffic.
pub fn await_active(call: &ModuleCall<'_>, netris: &Netris, id: i64, timeout: Option<f64>) -> Result<()> {
    await_that(call, netris, id, timeout, |vnet| match vnet["state"].as_str() {
        Some("active") => is_provisioned(vnet),
        _ => Err(format!("its state is {}", vnet["state"])),
    })
}

fn is_provisioned(vnet: &Value) -> Waited<()> {
    if vnet["provisioning"].to_bool() == Some(true) { Err("it is Provisioning".into()) } else { Ok(()) }
}

fn await_that(
    call: &ModuleCall<'_>,
    netris: &Netris,
    id: i64,
    timeout: Option<f64>,
    check: impl Fn(&Value) -> Waited<()>,
) -> Result<()> {
    let timeout = timeout.unwrap_or(USUAL_TIMEOUT_SECONDS);
    let name = netris.get(VNETS, id)?["name"].to_string();
    let outcome = call.waiter().poll(timeout, POLL_SECONDS, || Ok(check(&netris.get(VNETS, id)?)))?;
    call.waiter().waited(&format!("the V-Net {name} to be provisioned"), timeout, outcome).map(drop)
}
