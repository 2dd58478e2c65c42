//! Moving servers' ports between V-Nets. All moves are decided and checked before the first port leaves.

use std::cell::Cell;
use std::time::Duration;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::runtime;
use rackwright_core::value::{Value, map, merge_patch};

use super::pending::not_yet;
use super::vnet;

#[derive(Clone)]
pub struct ServerPort {
    id: i64,
    /// As `port@server`.
    pub name: String,
    site: Option<i64>,
}

impl ServerPort {
    pub fn read(server: &str, port: &Value) -> Result<Self> {
        Ok(Self {
            id: id_of(port).ok_or("Netris lists the port without an id")?,
            name: format!("{}@{server}", port["port"]),
            site: id_of(&port["site"]),
        })
    }

    pub fn is_in(&self, whole_vnet: &Value) -> bool {
        whole_vnet["ports"].listed().iter().any(|member| id_of(member) == Some(self.id))
    }
}

/// A V-Net, as far as the list of them tells.
#[derive(Clone, PartialEq)]
pub struct ListedVnet {
    pub id: i64,
    pub name: String,
    pub vpc: Option<i64>,
    sites: Vec<i64>,
    is_disabled: bool,
}

impl ListedVnet {
    fn read(entry: &Value) -> Option<Self> {
        Some(Self {
            id: id_of(entry)?,
            name: entry["name"].to_string(),
            vpc: id_of(&entry["vpc"]),
            sites: entry["sites"].listed().iter().filter_map(id_of).collect(),
            is_disabled: entry["state"].as_str() == Some("disabled"),
        })
    }

    pub fn all(netris: &Netris) -> Result<Vec<Self>> {
        Ok(netris.list(VNETS)?.iter().filter_map(Self::read).collect())
    }

    pub fn named(netris: &Netris, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(netris)?.into_iter().find(|vnet| vnet.name == name))
    }

    pub fn required(netris: &Netris, name: &str) -> Result<Self> {
        Self::named(netris, name)?.ok_or_else(|| not_yet(format!("Netris has no V-Net {name}")))
    }

    /// Those that have the port. The `likely` names are looked at first.
    pub fn holding(netris: &Netris, port: &ServerPort, likely: &[&str]) -> Result<Vec<Self>> {
        let listed = netris.list(VNETS)?;
        let holders = netris.vnets_with_port(port.id, &listed, likely)?;
        Ok(listed.iter().filter_map(Self::read).filter(|vnet| holders.contains(&vnet.id)).collect())
    }
}

/// How a job goes about its moves.
pub struct Manner<'a> {
    /// Of the Lease that keeps jobs from overwriting each other's ports. Empty: no Lease.
    pub lock_namespace: &'a str,
    /// Seconds for a V-Net to be provisioned.
    pub timeout: Option<f64>,
    /// Between the last port's leaving and the first one's entering.
    pub pause: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
    /// Out of a tenant's V-Net, which the job then waits for: the host must really be gone from it.
    OutAndAwaited,
}

#[derive(Clone)]
pub struct Move {
    port: ServerPort,
    vnet: ListedVnet,
    way: Way,
}

pub struct Placement<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    manner: Manner<'a>,
    moves: Vec<Move>,
    owes_a_pause: Cell<bool>,
}

impl<'a> Placement<'a> {
    pub fn new(call: &'a ModuleCall<'a>, netris: &'a Netris, manner: Manner<'a>) -> Self {
        Self { call, netris, manner, moves: Vec::new(), owes_a_pause: Cell::new(false) }
    }

    /// Into `goal`, and out of its other `holders`.
    pub fn put(&mut self, port: &ServerPort, holders: &[ListedVnet], goal: &ListedVnet) -> Result<()> {
        if goal.is_disabled {
            return Err(not_yet(format!("the V-Net {} is disabled, so {} would be cut off", goal.name, port.name)));
        }
        for holder in holders.iter().filter(|holder| holder.id != goal.id) {
            self.take_out(port, holder);
        }
        self.enter(port, goal)
    }

    /// Out of the V-Net `from`, and into `parking`. A port that has gone on to another V-Net is someone else's by now.
    pub fn give_back(
        &mut self,
        port: &ServerPort,
        holders: &[ListedVnet],
        from: Option<&str>,
        parking: Option<&str>,
    ) -> Result<()> {
        let is_ours = |holder: &&ListedVnet| Some(holder.name.as_str()) == from;
        for holder in holders.iter().filter(is_ours) {
            self.add(port, holder, Way::OutAndAwaited);
        }
        let Some(parking) = parking.filter(|parking| !parking.is_empty() && Some(*parking) != from) else {
            return Ok(());
        };
        match holders.iter().find(|holder| !is_ours(holder) && holder.name != parking) {
            Some(other) => {
                self.call.journal.warn(format!("{} is in the V-Net {} by now, and stays there", port.name, other.name));
                Ok(())
            }
            None => self.enter(port, &ListedVnet::required(self.netris, parking)?),
        }
    }

    pub fn take_out(&mut self, port: &ServerPort, vnet: &ListedVnet) {
        self.add(port, vnet, Way::Out);
    }

    /// Netris would refuse another site's port too, but only after it has left the V-Net that it is in.
    fn enter(&mut self, port: &ServerPort, goal: &ListedVnet) -> Result<()> {
        if let Some(site) = port.site.filter(|site| !goal.sites.contains(site)) {
            return Err(format!("{} is on site {site}, which the V-Net {} does not reach", port.name, goal.name).into());
        }
        self.add(port, goal, Way::In);
        Ok(())
    }

    /// The first word on a port and a V-Net holds.
    fn add(&mut self, port: &ServerPort, vnet: &ListedVnet, way: Way) {
        if !self.moves.iter().any(|other| other.port.id == port.id && other.vnet.id == vnet.id) {
            self.moves.push(Move { port: port.clone(), vnet: vnet.clone(), way });
        }
    }

    /// Makes the moves, and waits until the switches have them.
    pub fn carry_out(mut self) -> Result<()> {
        let Manner { lock_namespace, timeout, .. } = self.manner;
        if self.call.mode == Mode::Apply && !lock_namespace.trim().is_empty() {
            self.call.cluster()?.clear_abandoned_locks(lock_namespace.trim())?;
        }
        self.moves.sort_by_key(|planned| planned.way == Way::In);
        converge(self.call, &self)?;
        for Move { vnet, way, .. } in &self.moves {
            match way {
                Way::In => vnet::await_active(self.call, self.netris, vnet.id, timeout)?,
                // A V-Net without ports can stay Provisioning for good.
                Way::OutAndAwaited if self.netris.get(VNETS, vnet.id)?["ports"].truthy() => {
                    vnet::await_provisioned(self.call, self.netris, vnet.id, timeout)?;
                }
                Way::Out | Way::OutAndAwaited => {}
            }
        }
        Ok(())
    }
}

impl Resource for Placement<'_> {
    /// The moves that are yet to be made.
    type State = Vec<Move>;
    type Step = Move;

    fn observe(&self) -> Result<Vec<Move>> {
        let mut outstanding = Vec::new();
        for planned in &self.moves {
            let is_member = planned.port.is_in(&self.netris.get(VNETS, planned.vnet.id)?);
            if is_member != (planned.way == Way::In) {
                outstanding.push(planned.clone());
            }
        }
        Ok(outstanding)
    }

    fn diff(&self, outstanding: &Vec<Move>) -> Result<Vec<(Change, Move)>> {
        Ok(outstanding.iter().filter_map(|step| Some((step.described(self.netris.url())?, step.clone()))).collect())
    }

    fn apply(&self, permit: &Permit, step: &Move) -> Result<()> {
        let has_just_left = self.owes_a_pause.replace(step.way != Way::In);
        if step.way == Way::In && has_just_left && self.call.mode == Mode::Apply {
            runtime::sleep(self.manner.pause)?;
        }
        let place = (self.manner.lock_namespace, step.vnet.id);
        vnet::rewrite(self.call, self.netris, permit, place, |vnet| step.made_in(vnet))
    }
}

impl Move {
    fn described(&self, controller: &str) -> Option<Change> {
        let name = format!("{} in {}", self.port.name, self.vnet.name);
        let inside = Value::from(map! { "vnet" => &self.vnet.name });
        if self.way == Way::In {
            Change::between("V-Net port", &name, controller, Value::Null, inside)
        } else {
            Change::between("V-Net port", &name, controller, inside, Value::Null)
        }
    }

    fn made_in(&self, vnet: &Value) -> Value {
        let mut ports = vnet["ports"].listed();
        ports.retain(|port| id_of(port) != Some(self.port.id));
        if self.way == Way::In {
            // The vendor's provider sends the V-Net's VLAN, or 1 where it has none.
            let vlan = id_of(&vnet["vlan"]).unwrap_or_default().max(1).to_string();
            ports.push(map! { "id" => self.port.id, "state" => "active", "accessMode" => true, "vlan" => vlan }.into());
        }
        merge_patch(vnet, &map! { "ports" => ports }.into())
    }
}
