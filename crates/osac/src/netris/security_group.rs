//! A SecurityGroup, as ACLs that permit.

use indexmap::IndexSet;
use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::value::{Map, Value, coerce, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::acls::{Acls, content};
use super::ipam::network;
use super::named::Family;
use super::vpc::{self, Home};
use crate::namesakes::{Namesakes, may_go_on, rival_of};
use crate::owner::Owner;

/// Makes a SecurityGroup's ACLs exactly its rules, or removes them all.
#[derive(Deserialize, JsonSchema)]
pub struct SecurityGroup {
    #[serde(default)]
    state: Presence,
    name: String,
    /// The resource's. It keeps one of the same name in another namespace apart.
    namespace: Option<String>,
    /// The VirtualNetwork's name. Removal does without it.
    vpc: Option<String>,
    /// The VirtualNetwork's CIDRs.
    #[serde(default)]
    cidrs: Vec<String>,
    #[serde(default)]
    ingress: Vec<Permission>,
    #[serde(default)]
    egress: Vec<Permission>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Permission {
    protocol: String,
    port_from: Option<u16>,
    port_to: Option<u16>,
    source_cidr: Option<String>,
    destination_cidr: Option<String>,
}

pub fn netris_security_group(call: &ModuleCall<'_>) -> Result<Map> {
    let group: SecurityGroup = call.parse()?;
    let netris = super::connect(call)?;
    let owner = Owner::new("SecurityGroup", group.namespace.as_deref(), &group.name);
    let mut acls = Acls { name: &group.name, vpcs: Vec::new(), bodies: Vec::new(), of_namesakes: Vec::new() };
    match (group.state, Home::of(call, &netris, &owner, group.vpc.as_deref())?) {
        (Presence::Present, home) => {
            let vpc = home.required(group.vpc.as_deref())?;
            acls.vpcs = vec![vpc];
            let subnets: Vec<IpNet> = netris.subnets(vpc)?.iter().map(|subnet| subnet.prefix).collect();
            acls.bodies = group.bodies(&subnets, vpc)?;
        }
        (Presence::Absent, Home::In(vpc)) => acls.vpcs = vec![vpc],
        (Presence::Absent, _) => acls.vpcs = all_vpcs(&netris)?,
    }
    for vpc in homes_of(call, &netris, &owner, &acls)? {
        if !may_go_on(call, &owner, group.state, rival_in(call, &netris, &owner, vpc)?)? {
            acls.of_namesakes.push(vpc);
        }
    }
    acls.converge(call, &netris, &acls.bodies)?;
    if group.state == Presence::Present {
        group.warn_of_policy(call, &netris, &acls.bodies);
    }
    Ok(Map::new())
}

/// The ACLs that a SecurityGroup's `spec` asks for, in a VirtualNetwork of these `cidrs` and `subnets`.
pub fn acls_for(name: &str, spec: &Value, cidrs: &[IpNet], subnets: &[IpNet], vpc: i64) -> Result<Vec<Value>> {
    let arguments = map! {
        "name" => name,
        "cidrs" => cidrs.iter().map(ToString::to_string).collect::<Value>(),
        "ingress" => spec["ingressRules"].listed(),
        "egress" => spec["egressRules"].listed(),
    };
    coerce::from_value::<SecurityGroup>(&arguments.into())?.bodies(subnets, vpc)
}

/// The VPCs that have ACLs of the group's names. Looking into each is worth it only if there is a namesake.
fn homes_of(call: &ModuleCall<'_>, netris: &Netris, owner: &Owner, acls: &Acls<'_>) -> Result<IndexSet<Option<i64>>> {
    let mut search = acls.clone();
    if owner.namespace.is_some() && Namesakes::of(call, owner)?.has_another_than(owner) {
        search.vpcs = all_vpcs(netris)?;
    }
    Ok(search.owned(netris)?.iter().map(|acl| id_of(&acl["vpc"])).collect())
}

fn all_vpcs(netris: &Netris) -> Result<Vec<i64>> {
    Ok(netris.list(VPCS)?.iter().filter_map(id_of).collect())
}

/// The namesake whose ACLs are in this VPC. Those of OSAC's own role are in the site's, which tells nothing.
fn rival_in(call: &ModuleCall<'_>, netris: &Netris, owner: &Owner, vpc: Option<i64>) -> Result<Option<Owner>> {
    if owner.namespace.is_none() {
        return Ok(None);
    }
    match netris.list(VPCS)?.iter().find(|listed| id_of(listed) == vpc && !vpc::is_of_site(listed)) {
        Some(tenants) => Ok(owner.namesake_in(vpc::namespace_of(call, netris, tenants)?.as_deref())),
        None => rival_of(call, owner, |_| true),
    }
}

impl SecurityGroup {
    /// What the ACLs achieve depends on what the site does with all other traffic.
    fn warn_of_policy(&self, call: &ModuleCall<'_>, netris: &Netris, bodies: &[Value]) {
        let name = &self.name;
        match netris.default_acl_policy().as_deref() {
            Ok("deny") if bodies.iter().all(|body| body["proto"] == "tcp".into()) => {}
            Ok("deny") => call.journal.warn(format!(
                "Netris lets replies back in for TCP only. For UDP and ICMP, {name} needs a rule in each direction"
            )),
            Ok(policy) => call.journal.warn(format!(
                "the security group {name} restricts nothing: the ACL Default Policy of site {} is {policy}, not deny",
                netris.site_id()
            )),
            Err(error) => {
                call.journal.warn(format!("whether the security group {name} restricts anything is not known: {error}"))
            }
        }
    }

    /// `subnets` are those of the VPC.
    fn bodies(&self, subnets: &[IpNet], vpc: i64) -> Result<Vec<Value>> {
        let cidrs = self
            .cidrs
            .iter()
            .filter(|cidr| !cidr.trim().is_empty())
            .map(|cidr| network(cidr))
            .collect::<Result<Vec<_>>>()?;
        let mut bodies: Vec<Value> = Vec::new();
        for (direction, rules) in [("ingress", &self.ingress), ("egress", &self.egress)] {
            for (index, rule) in rules.iter().enumerate() {
                let wrong = |why: String| format!("{direction} rule {index} of {}: {why}", self.name);
                let ends =
                    rule.ends(direction == "ingress", &cidrs, subnets).map_err(|failure| wrong(failure.message))?;
                // An ACL for all protocols cannot let only replies back, so TCP gets its own.
                let protocol = rule.protocol.trim().to_lowercase();
                let protocols = [Some(protocol.as_str()), (protocol == "all").then_some("tcp")];
                let parts =
                    protocols.into_iter().flatten().flat_map(|protocol| ends.iter().map(move |end| (protocol, end)));
                for (part, (protocol, (source, destination))) in parts.enumerate() {
                    let suffix = if part == 0 { String::new() } else { format!("-{part}") };
                    let mut body = map! {
                        "name" => format!("{}-{direction}-{index}{suffix}", self.name),
                        "comment" => format!("OSAC SG {} {direction} rule {index}", self.name),
                        "vpc" => map! { "id" => vpc },
                        "src_prefix" => source.to_string(),
                        "dst_prefix" => destination.to_string(),
                    };
                    body.extend(rule.traffic(protocol, source.addr().is_ipv4()).map_err(wrong)?);
                    // The controller refuses a second ACL of the same content.
                    let body = Value::from(body);
                    if bodies.iter().all(|earlier| content(earlier) != content(&body)) {
                        bodies.push(body);
                    }
                }
            }
        }
        Ok(bodies)
    }
}

impl Permission {
    /// Each source and destination. One side of an ACL must lie in an IPAM subnet, so the network's own side is each
    /// of its subnets.
    fn ends(&self, is_ingress: bool, cidrs: &[IpNet], subnets: &[IpNet]) -> Result<Vec<(IpNet, IpNet)>> {
        let [source, destination] = [&self.source_cidr, &self.destination_cidr]
            .map(|cidr| cidr.as_deref().filter(|cidr| !cidr.trim().is_empty()).map(network).transpose());
        let (far, own) = if is_ingress { (source?, destination?) } else { (destination?, source?) };
        let like =
            far.or(own).or(cidrs.first().copied()).ok_or("it has no CIDR, and neither has its VirtualNetwork")?;
        let of_family = |networks: &[IpNet]| {
            networks
                .iter()
                .copied()
                .filter(|network| network.addr().is_ipv4() == like.addr().is_ipv4())
                .collect::<Vec<_>>()
        };
        let far = far.map_or_else(|| network(if like.addr().is_ipv4() { "0.0.0.0/0" } else { "::/0" }), Ok)?;
        let own_sides = match (own, of_family(subnets)) {
            (Some(own), _) => of_family(&[own]),
            (None, subnets) if subnets.is_empty() || subnets.iter().any(|subnet| subnet.contains(&far)) => {
                of_family(cidrs)
            }
            (None, subnets) => subnets,
        };
        if own_sides.is_empty() {
            return Err(format!("{far} has no counterpart of its address family").into());
        }
        if !own_sides.iter().all(|own| subnets.iter().any(|subnet| subnet.contains(own) || subnet.contains(&far))) {
            return Err("Netris needs one of its sides to lie in a Subnet. Create the Subnet first".into());
        }
        Ok(own_sides.into_iter().map(|own| if is_ingress { (far, own) } else { (own, far) }).collect())
    }

    fn traffic(&self, protocol: &str, is_ipv4: bool) -> std::result::Result<Map, String> {
        let protocol = match protocol {
            "icmp" if !is_ipv4 => "icmpv6".to_owned(),
            known @ ("tcp" | "udp" | "icmp" | "all") => known.to_owned(),
            _ => return Err(format!("the protocol {:?} is not tcp, udp, icmp or all", self.protocol)),
        };
        let (first, last) = match (self.port_from.filter(|port| *port > 0), self.port_to.filter(|port| *port > 0)) {
            (Some(first), Some(last)) if first > last => {
                return Err(format!("the ports {first} to {last} are out of order"));
            }
            _ if !["tcp", "udp"].contains(&&*self.protocol.trim().to_lowercase()) => (1, u16::MAX),
            (first, last) => (first.unwrap_or(1), last.or(first).unwrap_or(u16::MAX)),
        };
        // For TCP, `reverse` lets in replies only. For any other protocol it adds the same rule the other way round.
        let is_tcp = protocol == "tcp";
        // Without an `icmp_type`, an ICMP rule is for every type.
        Ok(map! {
            "action" => "permit",
            "proto" => &protocol,
            "reverse" => if is_tcp { "yes" } else { "no" },
            "established" => i32::from(is_tcp),
            "valid_until" => Value::Null,
            "src_port_from" => 1,
            "src_port_to" => u16::MAX,
            "src_port_group" => Value::Null,
            "dst_port_from" => first,
            "dst_port_to" => last,
            "dst_port_group" => Value::Null,
        })
    }
}
