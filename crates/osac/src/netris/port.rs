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

/// Each V-Net's id and name, and whether the port is in it.
type Vnets = Vec<(i64, String, bool)>;

pub fn netris_port(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, netris): (Port, _) = (call.parse()?, super::connect(call)?);
    let port = netris.port(&wanted.server, &wanted.port)?;
    let id = id_of(&port).ok_or("Netris lists the port without an id")?;
    let membership = Membership { call, netris: &netris, wanted, port: id };
    membership.check_site(&port["site"])?;
    if call.mode == Mode::Apply && !membership.wanted.lock_namespace.trim().is_empty() {
        call.cluster()?.clear_abandoned_locks(membership.wanted.lock_namespace.trim())?;
    }
    let previous = membership.observe()?.into_iter().find(|(.., holds)| *holds).map(|(_, name, _)| name);
    let Port { vnet, parking_vnet, timeout, .. } = &membership.wanted;
    for (id, name, holds) in converge(call, &membership)? {
        let is_entered = holds && (name == *vnet || Some(&name) == parking_vnet.as_ref());
        let is_left = !holds && name == *vnet && previous.as_ref() == Some(vnet);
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
        match found.zip(id_of(site)) {
            Some((goal, id)) if goal["sites"].listed().iter().all(|other| id_of(other) != Some(id)) => {
                Err(format!("{port}@{server} is on site {id}, which the V-Net {} does not reach", goal["name"]).into())
            }
            _ => Ok(()),
        }
    }
}

impl Resource for Membership<'_> {
    type State = Vnets;
    /// A V-Net, and whether to add the port or take it out.
    type Step = (i64, bool);

    fn observe(&self) -> Result<Vnets> {
        let listed = self.netris.list(VNETS)?;
        let likely = [self.wanted.vnet.as_str(), self.wanted.parking_vnet.as_deref().unwrap_or_default()];
        let holders = self.netris.vnets_with_port(self.port, &listed, &likely)?;
        let with_ids = listed.iter().filter_map(|vnet| Some((id_of(vnet)?, vnet)));
        Ok(with_ids.map(|(id, vnet)| (id, vnet["name"].to_string(), holders.contains(&id))).collect())
    }

    fn diff(&self, vnets: &Vnets) -> Result<Vec<(Change, Self::Step)>> {
        let Port { state, server, port, vnet, parking_vnet, .. } = &self.wanted;
        let is_in_another = vnets.iter().any(|(_, name, holds)| *holds && name != vnet);
        // A port that has gone on to another V-Net is someone else's by now.
        let goal = if *state == Presence::Present {
            Some(vnet)
        } else {
            parking_vnet.as_ref().filter(|name| !name.is_empty() && !is_in_another)
        };
        let goal = goal
            .map(|goal| {
                vnets.iter().find(|(_, name, _)| name == goal).ok_or_else(|| format!("Netris has no V-Net {goal}"))
            })
            .transpose()?;
        let left = vnets.iter().filter(|(_, name, holds)| *holds && (name == vnet) == (*state == Presence::Absent));
        let steps = left
            .map(|vnet| (vnet, false))
            .chain(goal.filter(|(.., holds)| !holds).map(|vnet| (vnet, true)))
            .filter_map(|((id, name, _), adds)| {
                let side = |holds: bool| Value::from(holds.then(|| map! { "vnet" => name }));
                Some((
                    Change::between(
                        "V-Net port",
                        &format!("{port}@{server} in {name}"),
                        self.netris.url(),
                        side(!adds),
                        side(adds),
                    )?,
                    (*id, adds),
                ))
            });
        Ok(steps.collect())
    }

    fn apply(&self, permit: &Permit, (id, adds): &Self::Step) -> Result<()> {
        vnet::rewrite(self.call, self.netris, permit, (&self.wanted.lock_namespace, *id), |vnet| {
            let mut ports = vnet["ports"].listed();
            ports.retain(|port| id_of(port) != Some(self.port));
            // The vendor's provider sends the V-Net's VLAN, or 1 where it has none.
            let vlan = id_of(&vnet["vlan"]).unwrap_or_default().max(1).to_string();
            ports.extend(
                adds.then(|| {
                    map! { "id" => self.port, "state" => "active", "accessMode" => true, "vlan" => vlan }.into()
                }),
            );
            merge_patch(vnet, &map! { "ports" => ports }.into())
        })
    }
}
