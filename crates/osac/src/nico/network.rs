//! A cluster's VPC, its prefix, and its peering with the management VPC.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::nico::Kind;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::Wanted;
use super::record::Record;
use crate::hub::{ClusterCidrs, NodeRequest};

/// Stands in the record while a peering of a given VPC is being made, and its id is not known yet.
const PEERING_INTENT: &str = "peering_created";

/// Makes a cluster's VPC, prefix and peering, or removes those that were made for it. Gives `vpc_id` and `prefix_id`.
#[derive(Deserialize, JsonSchema)]
pub struct Network {
    vpc_name: String,
    virtualization_type: String,
    /// An existing VPC to use. Empty: make one.
    vpc_id: String,
    /// An existing prefix to use. Empty: make one.
    prefix_id: String,
    ip_block_id: String,
    prefix_length: u8,
    /// Empty: no peering.
    management_vpc_id: String,
    /// The prefix must have room for these, and the site an instance type for each.
    node_requests: Vec<NodeRequest>,
    /// `pod` and `service`, which the prefix must not overlap.
    #[serde(default)]
    cluster_cidrs: ClusterCidrs,
    /// Seconds, for each wait.
    timeout: f64,
    /// Only check the arguments against the site.
    #[serde(default)]
    check_only: bool,
}

struct Parts<'a> {
    call: &'a ModuleCall<'a>,
    record: Record<'a>,
    wanted: Network,
}

pub fn nico_cluster_network(call: &ModuleCall<'_>) -> Result<Map> {
    let parts = Parts::open(call)?;
    if parts.wanted.check_only {
        return check_nico_network(call);
    }
    if parts.record.of.state == Presence::Absent {
        parts.remove()?;
        return Ok(Map::new());
    }
    parts.check()?;
    parts.make()
}

/// Checks the arguments against the site. For a removal there is nothing to check.
pub fn check_nico_network(call: &ModuleCall<'_>) -> Result<Map> {
    let parts = Parts::open(call)?;
    if parts.record.of.state == Presence::Present {
        parts.check()?;
    }
    Ok(Map::new())
}

/// Of a prefix or an IP block.
fn network_of(object: &Value) -> Option<IpNet> {
    let address = object["prefix"].as_str()?.split('/').next()?;
    format!("{address}/{}", object["prefixLength"]).parse().ok()
}

impl<'a> Parts<'a> {
    fn open(call: &'a ModuleCall<'a>) -> Result<Self> {
        Ok(Self { call, record: Record::open(call)?, wanted: call.parse()? })
    }

    fn prefix_name(&self) -> String {
        format!("prefix-{}", self.record.of.cluster)
    }

    /// Gives the object's id.
    fn converge(&self, kind: Kind, state: Presence, id: Option<&Value>, fields: Map) -> Result<Value> {
        let wanted = Wanted { kind, state, id: id.cloned(), fields, wait: Some(self.wanted.timeout) };
        let object = wanted.converge(self.call, &self.record.nico)?.unwrap_or_default();
        Ok(object["id"].clone())
    }

    /// The object that a setting names, which must exist. Null if the setting is empty.
    fn given(&self, kind: Kind, id: &str, setting: &str) -> Result<Value> {
        if id.is_empty() {
            return Ok(Value::Null);
        }
        let found = self.record.nico.get(kind, &id.into())?;
        Ok(found.ok_or_else(|| format!("NICo has no {} {id:?}. Check {setting}", kind.label()))?)
    }

    fn check(&self) -> Result<()> {
        let wanted = &self.wanted;
        self.given(Kind::Vpc, &wanted.vpc_id, "the parameter vpc_id")?;
        self.given(Kind::Vpc, &wanted.management_vpc_id, "NVIDIA_BMM_MGMT_VPC_ID")?;
        let prefix = self.given(Kind::Prefix, &wanted.prefix_id, "the parameter vpc_prefix_id")?;
        if prefix.is_null() {
            self.check_ip_block()?;
        } else {
            self.check_given_prefix(&prefix)?;
        }
        self.check_room(prefix["prefixLength"].as_int().unwrap_or(wanted.prefix_length.into()))?;
        self.record.instance_types(&wanted.node_requests)?;
        Ok(())
    }

    fn check_given_prefix(&self, prefix: &Value) -> Result<()> {
        let vpc = &prefix["vpcId"];
        if vpc.as_str() != Some(&self.wanted.vpc_id) {
            let id = &self.wanted.prefix_id;
            return Err(format!("the prefix {id} is in the VPC {vpc}: give that as the parameter vpc_id").into());
        }
        self.check_apart(prefix)
    }

    fn check_ip_block(&self) -> Result<()> {
        if self.wanted.ip_block_id.is_empty() {
            let advice = "set the parameter ip_block_id or NVIDIA_BMM_DEFAULT_IP_BLOCK_ID";
            return Err(format!("a new prefix needs an IP block: {advice}").into());
        }
        if let Some(block) = network_of(&self.record.nico.ip_block(&self.wanted.ip_block_id)?) {
            self.wanted.cluster_cidrs.check_not_around(block)?;
        }
        Ok(())
    }

    fn check_room(&self, length: i128) -> Result<()> {
        // Each instance takes a /31.
        let room = 1_u64 << (31 - length.clamp(8, 31));
        let nodes: u64 = self.wanted.node_requests.iter().map(|request| request.count as u64).sum();
        if nodes > room || !(8..=31).contains(&length) {
            let advice = "Set NVIDIA_BMM_DEFAULT_PREFIX_LENGTH, from 8 to 31";
            return Err(
                format!("a /{length} prefix has room for {room} nodes, and {nodes} are asked for. {advice}").into()
            );
        }
        Ok(())
    }

    fn check_apart(&self, prefix: &Value) -> Result<()> {
        if let Some(network) = network_of(prefix) {
            self.wanted.cluster_cidrs.check_apart_from(network)?;
        }
        Ok(())
    }

    fn make(&self) -> Result<Map> {
        let wanted = &self.wanted;
        let recorded = self.record.read()?;
        self.record_intent(&recorded)?;

        let given_or = |given: &str, kind: Kind, fields: Map| {
            if given.is_empty() { self.converge(kind, Presence::Present, None, fields) } else { Ok(given.into()) }
        };
        let vpc_fields = map! {
            "name" => &wanted.vpc_name,
            "siteId" => &self.record.of.site_id,
            "networkVirtualizationType" => &wanted.virtualization_type,
            "labels" => self.record.labels(),
        };
        let vpc = given_or(&wanted.vpc_id, Kind::Vpc, vpc_fields)?;
        let prefix_fields = map! {
            "name" => self.prefix_name(),
            "vpcId" => &vpc,
            "ipBlockId" => &wanted.ip_block_id,
            "prefixLength" => u32::from(wanted.prefix_length),
        };
        let prefix = given_or(&wanted.prefix_id, Kind::Prefix, prefix_fields)?;
        // NICo picks a new prefix's addresses.
        if prefix.waits_on().is_none() {
            self.check_apart(&self.record.nico.get(Kind::Prefix, &prefix)?.into())?;
        }
        let peering = self.peer(&vpc, &recorded)?;
        self.record.write(map! {
            "vpc_id" => &vpc,
            "vpc_prefix_id" => &prefix,
            "vpc_peering_id" => peering,
            PEERING_INTENT => Value::Null,
        })?;
        Ok(map! { "vpc_id" => vpc, "prefix_id" => prefix })
    }

    /// Records what is about to be made for the cluster, so that a removal finds it even if this job is cut short.
    fn record_intent(&self, recorded: &Value) -> Result<()> {
        let wanted = &self.wanted;
        let recorded_vpc = recorded["vpc_id"].as_str().unwrap_or_default();
        if !recorded_vpc.is_empty() && !wanted.vpc_id.is_empty() && recorded_vpc != wanted.vpc_id {
            return Err(
                format!("the cluster is in the VPC {recorded_vpc}, and cannot move to {}", wanted.vpc_id).into()
            );
        }
        // What was once made for the cluster stays its own, even if a parameter names it later.
        let is_made = |given: &str, flag: &str, id: &str| {
            given.is_empty() || (recorded[flag].to_bool() == Some(true) && recorded[id].as_str() == Some(given))
        };
        let as_python_spells = |flag: bool| Value::from(flag).to_string();
        let mut entries = map! {
            "vpc_name" => &wanted.vpc_name,
            "site_id" => &self.record.of.site_id,
            "tenant_id" => &self.record.of.tenant_id,
            "vpc_created" => as_python_spells(is_made(&wanted.vpc_id, "vpc_created", "vpc_id")),
            "prefix_created" => as_python_spells(is_made(&wanted.prefix_id, "prefix_created", "vpc_prefix_id")),
        };
        if !wanted.vpc_id.is_empty() {
            entries.set("vpc_id", &wanted.vpc_id);
        }
        self.record.write(entries)
    }

    /// The fields of the peering that a VPC should have, if it should have one.
    fn peering_of(&self, vpc: &Value) -> Option<Map> {
        let management = &self.wanted.management_vpc_id;
        if management.is_empty() || vpc.as_str() == Some(management) {
            return None;
        }
        Some(map! { "vpc1Id" => vpc, "vpc2Id" => management, "siteId" => &self.record.of.site_id })
    }

    /// The id to record: empty for a peering that a given VPC had before.
    fn peer(&self, vpc: &Value, recorded: &Value) -> Result<Value> {
        let Some(fields) = self.peering_of(vpc) else {
            return Ok(recorded.get("vpc_peering_id").cloned().unwrap_or("".into()));
        };
        let mut is_ours =
            self.wanted.vpc_id.is_empty() || recorded[PEERING_INTENT].truthy() || recorded["vpc_peering_id"].truthy();
        if !is_ours && !self.is_peered(vpc)? {
            self.record.write(map! { PEERING_INTENT => "True" })?;
            is_ours = true;
        }
        let id = self.converge(Kind::Peering, Presence::Present, None, fields)?;
        Ok(if is_ours { id } else { "".into() })
    }

    fn is_peered(&self, vpc: &Value) -> Result<bool> {
        let ends = [vpc.clone(), (&self.wanted.management_vpc_id).into()];
        let peerings = self.record.on_site(Kind::Peering)?;
        Ok(peerings.iter().any(|peering| ends.contains(&peering["vpc1Id"]) && ends.contains(&peering["vpc2Id"])))
    }

    fn remove(&self) -> Result<()> {
        let recorded = self.record.read()?;
        let name = recorded.get("vpc_name").cloned().unwrap_or((&self.wanted.vpc_name).into());
        let vpcs = self.record.on_site(Kind::Vpc)?;
        let vpc = vpcs.iter().find(|vpc| {
            if recorded["vpc_id"].truthy() { vpc["id"] == recorded["vpc_id"] } else { vpc["name"] == name }
        });
        if let Some(vpc) = vpc {
            self.remove_own_parts_of(vpc, &recorded)?;
        }
        self.record.remove()
    }

    fn remove_own_parts_of(&self, vpc: &Value, recorded: &Value) -> Result<()> {
        let is_labelled = vpc["labels"]["cluster"].as_str() == Some(&self.record.of.cluster);
        let owns_vpc =
            is_labelled || (recorded["vpc_created"].to_bool() == Some(true) && vpc["labels"]["cluster"].is_null());
        // In a VPC that others live in, they may have come to depend on the peering.
        let is_shared =
            !owns_vpc && !self.record.nico.list(Kind::Instance, &[("vpcId", vpc["id"].clone())])?.is_empty();
        let peering = if recorded["vpc_peering_id"].truthy() {
            Some((Some(&recorded["vpc_peering_id"]), Map::new()))
        } else if owns_vpc || recorded[PEERING_INTENT].truthy() {
            self.peering_of(&vpc["id"]).map(|fields| (None, fields))
        } else {
            None
        };
        if let Some((id, fields)) = peering {
            if is_shared {
                let name = &vpc["name"];
                self.call.journal.warn(format!("the peering of the VPC {name} stays, as other instances are in it"));
            } else {
                self.converge(Kind::Peering, Presence::Absent, id, fields)?;
            }
        }
        if owns_vpc || recorded["prefix_created"].to_bool() == Some(true) {
            let fields = map! { "name" => self.prefix_name(), "vpcId" => &vpc["id"] };
            self.converge(Kind::Prefix, Presence::Absent, None, fields)?;
        }
        if owns_vpc {
            self.converge(Kind::Vpc, Presence::Absent, Some(&vpc["id"]), map! { "name" => &vpc["name"] })?;
        }
        Ok(())
    }
}
