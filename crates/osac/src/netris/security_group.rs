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
use super::older_names::{self, UnderOneName};
use super::vpc::{self, Home};
use crate::namesakes::{Namesakes, may_go_on, rival_of};
use crate::owner::Owner;

/// Makes a SecurityGroup's ACLs exactly its rules, or removes them all.
#[derive(Deserialize, JsonSchema)]
pub struct SecurityGroup {
    #[serde(default)]
    state: Presence,
    name: String,
    /// ACLs that the group has under this name are kept, and none are made under `name`.
    older_name: Option<String>,
    /// Keep the ACLs that the group has equal to its rules, and give none to a group without any.
    #[serde(default)]
    is_enforced_elsewhere: bool,
    /// Serves where no VPC has the name `vpc`.
    older_vpc: Option<String>,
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

/// A group's ACLs under one name.
struct Parts<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    owner: Owner,
    group: &'a SecurityGroup,
}

pub fn netris_security_group(call: &ModuleCall<'_>) -> Result<Map> {
    let mut group: SecurityGroup = call.parse()?;
    let netris = super::connect(call)?;
    if let (Some(name), Some(older)) = (&group.vpc, group.older_vpc.clone()) {
        group.vpc = Some(vpc::name_in_use(call, &netris, group.namespace.as_deref(), name, || Ok(Some(older)))?);
    }
    let under = |name: &str| {
        let owner = Owner::new("SecurityGroup", group.namespace.as_deref(), name);
        Parts { call, netris: &netris, owner, group: &group }
    };
    older_names::bring_to(group.state, &under(&group.name), group.older_name.as_deref().map(under).as_ref())
}

impl UnderOneName for Parts<'_> {
    fn is_there(&self) -> Result<bool> {
        for vpc in homes_of(self.call, self.netris, &self.owner, &self.acls_anywhere()?)? {
            if rival_in(self.call, self.netris, &self.owner, vpc)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn make(&self) -> Result<Map> {
        if self.group.is_enforced_elsewhere && !self.is_there()? {
            if self.netris.default_acl_policy().is_ok_and(|policy| policy == "deny") {
                let name = &self.owner.name;
                let warning =
                    format!("the security group {name} gets no ACLs, and the site's ACL Default Policy is deny");
                self.call.journal.warn(warning);
            }
            return Ok(Map::new());
        }
        let vpc = self.home()?.required(self.group.vpc.as_deref())?;
        let subnets: Vec<IpNet> = self.netris.subnets(vpc)?.iter().map(|subnet| subnet.prefix).collect();
        let bodies = self.group.bodies(&self.owner.name, &subnets, vpc)?;
        let acls = Acls { bodies: bodies.clone(), ..self.acls_in(vec![vpc]) };
        self.converge(Presence::Present, acls)?;
        warn_of_policy(self.call, self.netris, &self.owner.name, &bodies);
        Ok(Map::new())
    }

    fn remove(&self) -> Result<()> {
        self.converge(Presence::Absent, self.acls_anywhere()?)
    }
}

impl Parts<'_> {
    fn home(&self) -> Result<Home> {
        Home::of(self.call, self.netris, &self.owner, self.group.vpc.as_deref())
    }

    fn acls_in(&self, vpcs: Vec<i64>) -> Acls<'_> {
        Acls { name: &self.owner.name, vpcs, bodies: Vec::new(), of_namesakes: Vec::new() }
    }

    fn acls_anywhere(&self) -> Result<Acls<'_>> {
        Ok(match self.home()? {
            Home::In(vpc) => self.acls_in(vec![vpc]),
            _ => self.acls_in(all_vpcs(self.netris)?),
        })
    }

    fn converge(&self, state: Presence, mut acls: Acls<'_>) -> Result<()> {
        for vpc in homes_of(self.call, self.netris, &self.owner, &acls)? {
            if !may_go_on(self.call, &self.owner, state, rival_in(self.call, self.netris, &self.owner, vpc)?)? {
                acls.of_namesakes.push(vpc);
            }
        }
        acls.converge(self.call, self.netris, &acls.bodies).map(drop)
    }
}

/// The ACLs that a SecurityGroup's `spec` asks for, in a VirtualNetwork of these `cidrs` and `subnets`.
pub fn acls_for(name: &str, spec: &Value, cidrs: &[IpNet], subnets: &[IpNet], vpc: i64) -> Result<Vec<Value>> {
    let arguments = map! {
        "name" => name,
        "cidrs" => cidrs.iter().map(ToString::to_string).collect::<Value>(),
        "ingress" => spec["ingressRules"].listed(),
        "egress" => spec["egressRules"].listed(),
    };
    coerce::from_value::<SecurityGroup>(&arguments.into())?.bodies(name, subnets, vpc)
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

/// What the ACLs achieve depends on what the site does with all other traffic.
fn warn_of_policy(call: &ModuleCall<'_>, netris: &Netris, name: &str, bodies: &[Value]) {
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

impl SecurityGroup {
    /// `subnets` are those of the VPC.
    fn bodies(&self, name: &str, subnets: &[IpNet], vpc: i64) -> Result<Vec<Value>> {
        let cidrs = self
            .cidrs
            .iter()
            .filter(|cidr| !cidr.trim().is_empty())
            .map(|cidr| network(cidr))
            .collect::<Result<Vec<_>>>()?;
        let mut bodies: Vec<Value> = Vec::new();
        for (direction, rules) in [("ingress", &self.ingress), ("egress", &self.egress)] {
            for (index, rule) in rules.iter().enumerate() {
                let wrong = |why: String| format!("{direction} rule {index} of {name}: {why}");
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
                        "name" => format!("{name}-{direction}-{index}{suffix}"),
                        "comment" => format!("OSAC SG {name} {direction} rule {index}"),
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
