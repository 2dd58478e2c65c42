//! Which V-Net a server's port is in.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::vnet;

/// Moves a server's port into a V-Net, or out of it. Gives `previous`, the V-Net that it was in.
#[derive(Deserialize, JsonSchema)]
pub struct Port {
    #[serde(default)]
    state: Presence,
    server: String,
    port: String,
    vnet: String,
    /// With `absent`: where the port goes.
    parking_vnet: Option<String>,
    /// The namespace of the Lease that keeps jobs from overwriting each other's ports. Empty: no Lease.
    lock_namespace: String,
    /// Seconds for the V-Net to be provisioned. Default 300.
    timeout: Option<f64>,
}

struct Membership<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    wanted: Port,
    port: i64,
}

/// One of Netris's V-Nets.
struct Vnet {
    id: i64,
    name: String,
    has_port: bool,
}

/// With the V-Net's id.
#[derive(Clone, Copy)]
enum Step {
    Enter(i64),
    Leave(i64),
}

pub fn netris_port(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Port = call.parse()?;
    let netris = super::connect(call)?;
    let port = netris.port(&wanted.server, &wanted.port)?;
    let id = id_of(&port).ok_or("Netris lists the port without an id")?;
    let membership = Membership { call, netris: &netris, wanted, port: id };
    membership.check_site(&port["site"])?;
    let Port { vnet, parking_vnet, lock_namespace, timeout, .. } = &membership.wanted;
    if call.mode == Mode::Apply && !lock_namespace.trim().is_empty() {
        call.cluster()?.clear_abandoned_locks(lock_namespace.trim())?;
    }
    let previous = membership.observe()?.into_iter().find(|found| found.has_port).map(|found| found.name);
    for Vnet { id, name, has_port } in converge(call, &membership)? {
        let is_entered = has_port && (name == *vnet || Some(&name) == parking_vnet.as_ref());
        let is_left = !has_port && name == *vnet && previous.as_ref() == Some(vnet);
        // A V-Net without ports can stay Provisioning for good.
        if is_entered || (is_left && netris.get(VNETS, id)?["ports"].truthy()) {
            vnet::await_provisioned(call, &netris, id, *timeout)?;
        }
    }
    Ok(map! { "previous" => previous })
}

impl Membership<'_> {
    /// Netris would refuse too, but only after the port has left the V-Net that it is in.
    fn check_site(&self, site: &Value) -> Result<()> {
        let Port { state, server, port, vnet, parking_vnet, .. } = &self.wanted;
        let goal = if *state == Presence::Present { Some(vnet) } else { parking_vnet.as_ref() };
        let listed = self.netris.list(VNETS)?;
        let found = listed.iter().find(|other| goal.is_some_and(|goal| other["name"].as_str() == Some(goal)));
        if let Some(goal) = found
            && let Some(id) = id_of(site)
            && goal["sites"].listed().iter().all(|other| id_of(other) != Some(id))
        {
            let name = &goal["name"];
            return Err(format!("{port}@{server} is on site {id}, which the V-Net {name} does not reach").into());
        }
        Ok(())
    }

    /// The V-Net that the port is to end up in, if any.
    fn goal<'v>(&self, vnets: &'v [Vnet]) -> Result<Option<&'v Vnet>> {
        let Port { state, vnet, parking_vnet, .. } = &self.wanted;
        // A port that has gone on to another V-Net is someone else's by now.
        let is_in_another = vnets.iter().any(|other| other.has_port && other.name != *vnet);
        let name = match (state, parking_vnet) {
            (Presence::Present, _) => vnet,
            (Presence::Absent, Some(parking)) if !parking.is_empty() && !is_in_another => parking,
            (Presence::Absent, _) => return Ok(None),
        };
        let found = vnets.iter().find(|other| other.name == *name);
        Ok(Some(found.ok_or_else(|| format!("Netris has no V-Net {name}"))?))
    }

    fn described(&self, vnet: &Vnet, step: Step) -> Option<(Change, Step)> {
        let name = format!("{}@{} in {}", self.wanted.port, self.wanted.server, vnet.name);
        let inside = Value::from(map! { "vnet" => &vnet.name });
        let change = match step {
            Step::Enter(_) => Change::between("V-Net port", &name, self.netris.url(), Value::Null, inside),
            Step::Leave(_) => Change::between("V-Net port", &name, self.netris.url(), inside, Value::Null),
        };
        Some((change?, step))
    }
}

impl Resource for Membership<'_> {
    type State = Vec<Vnet>;
    type Step = Step;

    fn observe(&self) -> Result<Vec<Vnet>> {
        let listed = self.netris.list(VNETS)?;
        let likely = [self.wanted.vnet.as_str(), self.wanted.parking_vnet.as_deref().unwrap_or_default()];
        let holders = self.netris.vnets_with_port(self.port, &listed, &likely)?;
        let read = |vnet: &Value| {
            let id = id_of(vnet)?;
            Some(Vnet { id, name: vnet["name"].to_string(), has_port: holders.contains(&id) })
        };
        Ok(listed.iter().filter_map(read).collect())
    }

    fn diff(&self, vnets: &Vec<Vnet>) -> Result<Vec<(Change, Step)>> {
        let mut steps = Vec::new();
        for holder in vnets.iter().filter(|vnet| vnet.has_port) {
            let must_leave = match self.wanted.state {
                Presence::Present => holder.name != self.wanted.vnet,
                Presence::Absent => holder.name == self.wanted.vnet,
            };
            if must_leave {
                steps.extend(self.described(holder, Step::Leave(holder.id)));
            }
        }
        if let Some(goal) = self.goal(vnets)?
            && !goal.has_port
        {
            steps.extend(self.described(goal, Step::Enter(goal.id)));
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        let (Step::Enter(id) | Step::Leave(id)) = step;
        vnet::rewrite(self.call, self.netris, permit, (&self.wanted.lock_namespace, *id), |vnet| {
            let mut ports = vnet["ports"].listed();
            ports.retain(|port| id_of(port) != Some(self.port));
            if let Step::Enter(_) = step {
                // The vendor's provider sends the V-Net's VLAN, or 1 where it has none.
                let vlan = id_of(&vnet["vlan"]).unwrap_or_default().max(1).to_string();
                let entry = map! { "id" => self.port, "state" => "active", "accessMode" => true, "vlan" => vlan };
                ports.push(entry.into());
            }
            merge_patch(vnet, &map! { "ports" => ports }.into())
        })
    }
}
