//! The VXLAN identifiers that Netris gives a VPC and a V-Net, some time after it has made them.

use rackwright_ansible::modules::{Failure, Mode, ModuleCall, Result};
use rackwright_clients::cache;
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::runtime;
use rackwright_core::value::Value;

const LARGEST: i64 = (1 << 24) - 1;

pub fn of_vpc(call: &ModuleCall<'_>, netris: &Netris, id: i64) -> Result<Value> {
    let read = || Ok(netris.list(VPCS)?.into_iter().find(|vpc| id_of(vpc) == Some(id)).unwrap_or_default());
    await_assigned(call, "VPC", "vni", read)
}

pub fn of_vnet(call: &ModuleCall<'_>, netris: &Netris, id: i64) -> Result<Value> {
    await_assigned(call, "V-Net", "vxlanID", || Ok(netris.get(VNETS, id)?))
}

/// Waits for as long as a request is retried. In a dry run, one that is not assigned yet is unknown.
fn await_assigned(call: &ModuleCall<'_>, kind: &str, key: &str, read: impl Fn() -> Result<Value>) -> Result<Value> {
    let mut pauses = call.gate.pauses();
    loop {
        let object = read()?;
        let described = format!("the {kind} {}", object["name"]);
        match id_of(&object[key]) {
            Some(vni @ 1..=LARGEST) => return Ok(vni.into()),
            Some(0) => {}
            None if !object[key].truthy() => {}
            _ => return Err(format!("Netris gives {described} the VNI {}, which is none", object[key]).into()),
        }
        if call.mode != Mode::Apply {
            return Ok(Value::unknown("a VNI that Netris picks"));
        }
        let lack = || Failure::for_now(format!("Netris has not given {described} a VNI yet"));
        runtime::sleep(pauses.next().ok_or_else(lack)?)?;
        cache::outdate_reads();
    }
}
