//! A host's own address and routes, changed under a timed undo.

mod addressing;
mod interface;
mod linux;
mod wanted;
mod windows;

use interface::{Interface, Platform};
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Foresight, Module, ModuleCall, Result, arguments};
use rackwright_core::value::Map;
use schemars::JsonSchema;
use serde::Deserialize;
use wanted::HostNetwork;

pub static MODULES: &[Module] = &[
    Module {
        names: &["rackwright.osac.host_network"],
        arguments: &[arguments::<HostNetwork>()],
        foresight: Foresight::Exact,
        run: host_network,
    },
    Module {
        names: &["rackwright.osac.check_host_network"],
        arguments: &[arguments::<CheckHostNetwork>(), arguments::<HostNetwork>()],
        foresight: Foresight::ReadOnly,
        run: check_host_network,
    },
];

fn host_network(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: HostNetwork = call.parse()?;
    if wanted.check_only {
        return check_host_network(call);
    }
    let interface = open_interface(call, wanted)?;
    interface.await_earlier_changes()?;
    converge(call, &interface)?;
    Ok(Map::new())
}

/// Checks the arguments of `host_network`, and that the host answers and has the interface.
#[derive(Deserialize, JsonSchema)]
struct CheckHostNetwork {}

pub fn check_host_network(call: &ModuleCall<'_>) -> Result<Map> {
    open_interface(call, call.parse()?)?.observe()?;
    Ok(Map::new())
}

fn open_interface<'a>(call: &'a ModuleCall<'a>, wanted: HostNetwork) -> Result<Interface<'a>> {
    let routes = wanted.checked_routes()?;
    let platform: &dyn Platform = if (call.host.connect)()?.is_windows() { &windows::Windows } else { &linux::Nmstate };
    let job = format!("rackwright-{}", uuid::Uuid::new_v4().simple());
    Ok(Interface { call, wanted, routes, platform, job })
}
