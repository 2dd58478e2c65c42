//! A SecurityGroup, as ACLs that permit.

use indexmap::IndexMap;
use ipnet::IpNet;
use jiff::Timestamp;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients as clients;
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{ACLS, Netris, id_of, shown_id};
use rackwright_core::value::{Map, Value, coerce, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::network;
use super::named::{Family, keeping};

/// Makes a SecurityGroup's ACLs exactly its rules, or removes them all.
#[derive(Deserialize, JsonSchema)]
pub struct SecurityGroup {
    #[serde(default)]
    state: Presence,
    name: String,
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

struct Acls<'a> {
    name: &'a str,
    vpcs: Vec<i64>,
    bodies: Vec<Value>,
}

pub fn netris_security_group(call: &ModuleCall<'_>) -> Result<Map> {
    let (group, netris): (SecurityGroup, _) = (call.parse()?, super::connect(call)?);
    let vpc = group.vpc.as_deref().map(|name| super::vpc::named(&netris, name)).transpose()?.flatten();
    let acls = match (group.state, vpc) {
        (Presence::Present, Some(vpc)) => {
            Acls { name: &group.name, vpcs: vec![vpc], bodies: group.bodies(&netris, vpc)? }
        }
        (Presence::Present, None) => {
            return Err(format!(
                "Netris has no VPC {}. Create the VirtualNetwork first",
                group.vpc.unwrap_or_default()
            )
            .into());
        }
        (Presence::Absent, Some(vpc)) => Acls { name: &group.name, vpcs: vec![vpc], bodies: Vec::new() },
        (Presence::Absent, None) => {
            Acls { name: &group.name, vpcs: netris.list(VPCS)?.iter().filter_map(id_of).collect(), bodies: Vec::new() }
        }
    };
    acls.converge(call, &netris, &acls.bodies)?;
    if group.state == Presence::Present {
        group.warn_of_policy(call, &netris, &acls.bodies);
    }
    Ok(Map::new())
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

    fn bodies(&self, netris: &Netris, vpc: i64) -> Result<Vec<Value>> {
        let subnets: Vec<IpNet> = netris.subnets(vpc)?.iter().map(|subnet| subnet.prefix).collect();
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
                    rule.ends(direction == "ingress", &cidrs, &subnets).map_err(|failure| wrong(failure.message))?;
                // An ACL for all protocols cannot let replies back without letting everything back, so TCP gets its own.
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
                    bodies.extend(bodies.iter().all(|earlier| content(earlier) != content(&body)).then_some(body));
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

/// What an ACL lets through. It is read with a bare address and a length, and `protocol` for `proto`.
fn content(acl: &Value) -> Map {
    let protocol = acl.get("protocol").unwrap_or(&acl["proto"]);
    let prefix = |side: &str| {
        acl.get(&format!("{side}_length")).map_or_else(
            || acl[&format!("{side}_prefix")].to_string(),
            |length| format!("{}/{length}", acl[&format!("{side}_prefix")]),
        )
    };
    let mut content = map! { "action" => &acl["action"], "protocol" => protocol, "source" => prefix("src"), "destination" => prefix("dst"), "reverse" => &acl["reverse"] };
    if matches!(protocol.as_str(), Some("tcp" | "udp")) {
        let port = |key: &str| coerce::to_int(&acl[key]).unwrap_or_default();
        content.extend(map! { "ports" => format!("{}-{}", port("dst_port_from"), port("dst_port_to")), "source_ports" => format!("{}-{}", port("src_port_from"), port("src_port_to")) });
    }
    content
}

impl Family for Acls<'_> {
    const KIND: &'static str = "ACL";
    const PATH: &'static str = ACLS;

    /// No source says what an unfiltered list holds, so each VPC's is read too.
    fn list(&self, netris: &Netris) -> clients::Result<Vec<Value>> {
        let filtered = self.vpcs.iter().filter(|vpc| **vpc > 0).map(|vpc| format!("{ACLS}?filterByVpc={vpc}"));
        let mut by_id = IndexMap::new();
        for path in filtered.chain([ACLS.to_owned()]) {
            by_id.extend(netris.list(&path)?.into_iter().map(|acl| (id_of(&acl), acl)));
        }
        Ok(by_id.into_values().collect())
    }

    fn view(&self, acl: &Value) -> Value {
        let mut view = content(acl);
        view.extend(map! { "vpc" => id_of(&acl["vpc"]).or(self.vpcs.first().copied()).map(shown_id) });
        view.into()
    }

    fn owns(&self, acl: &Value) -> Result<bool> {
        let (name, comment) = (acl["name"].to_string(), acl["comment"].as_str().unwrap_or_default().trim());
        let numbers = name
            .strip_prefix(self.name)
            .and_then(|rest| rest.strip_prefix("-ingress-").or(rest.strip_prefix("-egress-")));
        let is_named =
            numbers.is_some_and(|numbers| numbers.splitn(2, '-').all(|number| number.parse::<u32>().is_ok()));
        // A comment that names no group is someone's note, and then the VPC tells whose the ACL is.
        let is_ours_by_comment = match comment.strip_prefix("OSAC SG ") {
            Some(rest) => rest.split_whitespace().next() == Some(self.name),
            None => comment.is_empty() || id_of(&acl["vpc"]).is_none_or(|vpc| self.vpcs.contains(&vpc)),
        };
        match is_named && is_ours_by_comment {
            false if self.bodies.iter().any(|body| body["name"] == acl["name"]) => {
                Err(self.foreign(acl, &format!("its comment is {comment:?}")))
            }
            is_ours => Ok(is_ours),
        }
    }

    /// The end date is read in milliseconds, and written as text.
    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let milliseconds = now["valid_until"].as_int().and_then(|number| i64::try_from(number).ok());
        let end = milliseconds.filter(|number| *number > 0).and_then(|number| Timestamp::from_millisecond(number).ok());
        let valid_until = end.map_or(now["valid_until"].clone(), |end| end.to_string().into());
        let kept = map! { "comment" => &now["comment"], "valid_until" => valid_until };
        keeping(&["comment", "valid_until"], &kept.into(), wanted)
    }

    fn must_recreate(&self, now: &Value, wanted: &Value) -> bool {
        self.view(now)["vpc"] != self.view(wanted)["vpc"]
            || self.bodies.iter().any(|other| content(other) == content(now))
    }
}
