//! Public addresses on Linux network nodes, with no controller.

mod router;
mod state_file;

use rackwright_ansible::modules::Foresight::Exact;
use rackwright_ansible::modules::{Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["rackwright.osac.agentless_addresses"],
        arguments: &[arguments::<state_file::Addresses>()],
        foresight: Exact,
        run: state_file::agentless_addresses,
    },
    Module {
        names: &["rackwright.osac.agentless_dnat"],
        arguments: &[arguments::<router::Dnat>()],
        foresight: Exact,
        run: router::agentless_dnat,
    },
    Module {
        names: &["rackwright.osac.agentless_routes"],
        arguments: &[arguments::<router::Routes>()],
        foresight: Exact,
        run: router::agentless_routes,
    },
];
