//! A cluster's VPC, its prefix, and its peering with the management VPC.

use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::nico::Kind;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::Wanted;
use super::record::Record;
use crate::hub::{ClusterCidrs, NodeRequest};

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
    let parts = Parts { call, record: Record::open(call)?, wanted: call.parse()? };
    if parts.record.of.state == Presence::Absent {
        return parts.remove().map(|()| Map::new());
    }
    parts.check()?;
    if parts.wanted.check_only { Ok(Map::new()) } else { parts.make() }
}

/// Of a prefix or an IP block.
fn network_of(object: &Value) -> Option<ipnet::IpNet> {
    let address = object["prefix"].as_str()?.split('/').next()?;
    format!("{address}/{}", object["prefixLength"]).parse().ok()
}

impl Parts<'_> {
    fn prefix_name(&self) -> String {
        format!("prefix-{}", self.record.of.cluster)
    }

    fn converge(&self, kind: Kind, state: Presence, id: Option<&Value>, fields: Map) -> Result<Value> {
        let wanted = Wanted { kind, state, id: id.cloned(), fields, wait: Some(self.wanted.timeout) };
        Ok(wanted.converge(self.call, &self.record.nico)?.unwrap_or_default()["id"].clone())
    }

    fn check(&self) -> Result<()> {
        let (wanted, nico) = (&self.wanted, &self.record.nico);
        let existing = |kind: Kind, id: &str, setting: &str| -> Result<Value> {
            let found = (!id.is_empty()).then(|| nico.get(kind, &id.into())).transpose()?;
            Ok(found
                .map(|found| found.ok_or_else(|| format!("NICo has no {} {id:?}. Check {setting}", kind.label())))
                .transpose()?
                .into())
        };
        existing(Kind::Vpc, &wanted.vpc_id, "the parameter vpc_id")?;
        existing(Kind::Vpc, &wanted.management_vpc_id, "NVIDIA_BMM_MGMT_VPC_ID")?;
        let prefix = existing(Kind::Prefix, &wanted.prefix_id, "the parameter vpc_prefix_id")?;
        if !prefix.is_null() && prefix["vpcId"].as_str() != Some(&wanted.vpc_id) {
            return Err(format!(
                "the prefix {} is in the VPC {}: give that as the parameter vpc_id",
                wanted.prefix_id, prefix["vpcId"]
            )
            .into());
        }
        if prefix.is_null() && wanted.ip_block_id.is_empty() {
            return Err(
                "a new prefix needs an IP block: set the parameter ip_block_id or NVIDIA_BMM_DEFAULT_IP_BLOCK_ID"
                    .into(),
            );
        }
        self.check_apart(&prefix)?;
        if prefix.is_null()
            && let Some(block) = network_of(&nico.ip_block(&wanted.ip_block_id)?)
        {
            wanted.cluster_cidrs.check_not_around(block)?;
        }
        // Each instance takes a /31.
        let length = prefix["prefixLength"].as_int().unwrap_or(wanted.prefix_length.into());
        let (room, nodes) = (
            1_u64 << (31 - length.clamp(8, 31)),
            wanted.node_requests.iter().map(|request| request.count as u64).sum::<u64>(),
        );
        if nodes > room || !(8..=31).contains(&length) {
            return Err(format!("a /{length} prefix has room for {room} nodes, and {nodes} are asked for. Set NVIDIA_BMM_DEFAULT_PREFIX_LENGTH, from 8 to 31").into());
        }
        super::instances::types_of(&self.record, &wanted.node_requests).map(drop)
    }

    fn check_apart(&self, prefix: &Value) -> Result<()> {
        network_of(prefix).map_or(Ok(()), |network| self.wanted.cluster_cidrs.check_apart_from(network))
    }

    fn make(&self) -> Result<Map> {
        let (wanted, of, recorded) = (&self.wanted, &self.record.of, self.record.read()?);
        // What was once made for the cluster stays its own, even if a parameter names it later.
        let is_made = |given: &str, flag: &str, id: &str| {
            given.is_empty() || (recorded[flag].to_bool() == Some(true) && recorded[id].as_str() == Some(given))
        };
        let python = |flag: bool| Value::from(flag).to_string();
        if let Some(id) =
            recorded["vpc_id"].as_str().filter(|id| !id.is_empty() && !wanted.vpc_id.is_empty() && *id != wanted.vpc_id)
        {
            return Err(format!("the cluster is in the VPC {id}, and cannot move to {}", wanted.vpc_id).into());
        }
        let mut entries = map! {
            "vpc_name" => &wanted.vpc_name, "site_id" => &of.site_id, "tenant_id" => &of.tenant_id,
            "vpc_created" => python(is_made(&wanted.vpc_id, "vpc_created", "vpc_id")),
            "prefix_created" => python(is_made(&wanted.prefix_id, "prefix_created", "vpc_prefix_id")),
        };
        entries.extend((!wanted.vpc_id.is_empty()).then(|| ("vpc_id".into(), (&wanted.vpc_id).into())));
        self.record.write(entries)?;

        let given_or = |given: &str, kind: Kind, fields: Map| {
            if given.is_empty() { self.converge(kind, Presence::Present, None, fields) } else { Ok(given.into()) }
        };
        let vpc = given_or(
            &wanted.vpc_id,
            Kind::Vpc,
            map! {
                "name" => &wanted.vpc_name, "siteId" => &of.site_id, "networkVirtualizationType" => &wanted.virtualization_type, "labels" => self.record.labels(),
            },
        )?;
        let mut fields = map! { "name" => self.prefix_name(), "vpcId" => &vpc, "ipBlockId" => &wanted.ip_block_id };
        fields.set("prefixLength", u32::from(wanted.prefix_length));
        let prefix = given_or(&wanted.prefix_id, Kind::Prefix, fields)?;
        // NICo picks a new prefix's addresses.
        if prefix.waits_on().is_none() {
            self.check_apart(&self.record.nico.get(Kind::Prefix, &prefix)?.into())?;
        }
        let peering = self.peer(&vpc, &recorded)?;
        self.record.write(map! { "vpc_id" => &vpc, "vpc_prefix_id" => &prefix, "vpc_peering_id" => peering, PEERING_INTENT => Value::Null })?;
        Ok(map! { "vpc_id" => vpc, "prefix_id" => prefix })
    }

    fn peering_of(&self, vpc: &Value) -> Option<Map> {
        let management = &self.wanted.management_vpc_id;
        (!management.is_empty() && vpc.as_str() != Some(management))
            .then(|| map! { "vpc1Id" => vpc, "vpc2Id" => management, "siteId" => &self.record.of.site_id })
    }

    /// The id to record: empty for a peering that a given VPC had before.
    fn peer(&self, vpc: &Value, recorded: &Value) -> Result<Value> {
        let Some(fields) = self.peering_of(vpc) else {
            return Ok(recorded.get("vpc_peering_id").cloned().unwrap_or("".into()));
        };
        let mut is_ours =
            self.wanted.vpc_id.is_empty() || recorded[PEERING_INTENT].truthy() || recorded["vpc_peering_id"].truthy();
        if !is_ours {
            let ends = [vpc.clone(), (&self.wanted.management_vpc_id).into()];
            let peerings = self.record.nico.list(Kind::Peering, &[("siteId", (&self.record.of.site_id).into())])?;
            is_ours =
                !peerings.iter().any(|peering| ends.contains(&peering["vpc1Id"]) && ends.contains(&peering["vpc2Id"]));
            if is_ours {
                self.record.write(map! { PEERING_INTENT => "True" })?;
            }
        }
        let id = self.converge(Kind::Peering, Presence::Present, None, fields)?;
        Ok(if is_ours { id } else { "".into() })
    }

    fn remove(&self) -> Result<()> {
        let (recorded, nico, site) = (self.record.read()?, &self.record.nico, Value::from(&self.record.of.site_id));
        let name = recorded.get("vpc_name").cloned().unwrap_or((&self.wanted.vpc_name).into());
        let vpcs = nico.list(Kind::Vpc, &[("siteId", site.clone())])?;
        let vpc = vpcs.iter().find(|vpc| {
            if recorded["vpc_id"].truthy() { vpc["id"] == recorded["vpc_id"] } else { vpc["name"] == name }
        });
        if let Some(vpc) = vpc {
            let is_labelled = vpc["labels"]["cluster"].as_str() == Some(&self.record.of.cluster);
            let owns_vpc =
                is_labelled || (recorded["vpc_created"].to_bool() == Some(true) && vpc["labels"]["cluster"].is_null());
            // In a VPC that others live in, they may have come to depend on the peering.
            let is_shared = !owns_vpc && !nico.list(Kind::Instance, &[("vpcId", vpc["id"].clone())])?.is_empty();
            let peering = match (recorded.get("vpc_peering_id").filter(|id| id.truthy()), self.peering_of(&vpc["id"])) {
                (Some(id), _) => Some((Some(id), Map::new())),
                (None, fields) => {
                    fields.filter(|_| owns_vpc || recorded[PEERING_INTENT].truthy()).map(|fields| (None, fields))
                }
            };
            match peering {
                Some(_) if is_shared => self
                    .call
                    .journal
                    .warn(format!("the peering of the VPC {} stays, as other instances are in it", vpc["name"])),
                Some((id, fields)) => drop(self.converge(Kind::Peering, Presence::Absent, id, fields)?),
                None => {}
            }
            if owns_vpc || recorded["prefix_created"].to_bool() == Some(true) {
                self.converge(
                    Kind::Prefix,
                    Presence::Absent,
                    None,
                    map! { "name" => self.prefix_name(), "vpcId" => &vpc["id"] },
                )?;
            }
            if owns_vpc {
                self.converge(Kind::Vpc, Presence::Absent, Some(&vpc["id"]), map! { "name" => &vpc["name"] })?;
            }
        }
        self.record.remove()
    }
}

/// Stands in the record while a peering of a given VPC is being made, and its id is not known yet.
const PEERING_INTENT: &str = "peering_created";
