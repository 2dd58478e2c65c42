//! Whether Netris's ACLs let traffic from outside through.
//!
//! No source says whether they see a packet before or after NAT, so either address counts.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::Value;

use super::link::Link;
use crate::netris::acls::content;
use crate::survey::{Fabric, Holdings};

pub fn link(
    fabric: &Fabric,
    holdings: &Holdings<'_>,
    public: Option<IpAddr>,
    target: Option<IpAddr>,
    port: Option<u16>,
) -> Link {
    let by_default = Link::new("ACL", "default policy", None);
    let Some(acls) = &fabric.acls else { return by_default.unknown("the ACLs could not be read") };
    let addresses: Vec<IpAddr> = public.into_iter().chain(target).collect();
    let matching: Vec<(&Value, Value)> = acls
        .all()
        .map(|acl| (acl, content(acl).into()))
        .filter(|(_, content)| applies(content, &addresses, port))
        .collect();
    let named = |acl: &Value| {
        let name = acl["name"].to_string();
        let own = holdings.all.iter().find(|own| own.object.kind == "ACL" && own.object.name == name);
        Link::new("ACL", &name, own.and_then(|own| own.holder.reference()))
    };
    let with_action =
        |action: &'static str| matching.iter().filter(move |(_, content)| content["action"] == action.into());
    let is_from_anywhere = |content: &Value| content["source"].to_string().ends_with("/0");
    if let Some((acl, content)) = with_action("deny").find(|(_, content)| is_from_anywhere(content)) {
        return named(acl).broken(format!("denies {} to {}", content["protocol"], content["destination"]));
    }
    if let Some((acl, content)) = with_action("permit").max_by_key(|(_, content)| is_from_anywhere(content)) {
        return named(acl).ok(format!("permits {} from {}", content["protocol"], content["source"]));
    }
    match fabric.client.default_acl_policy() {
        Ok(policy) if policy == "deny" => by_default.broken("is deny, and no ACL permits this traffic"),
        Ok(policy) => by_default.ok(format!("is {policy}, and no ACL denies this traffic to everyone")),
        Err(error) => by_default.unknown(error),
    }
}

/// Without a port, to any traffic at all.
fn applies(acl: &Value, addresses: &[IpAddr], port: Option<u16>) -> bool {
    let destination = acl["destination"].to_string().parse::<IpNet>();
    let has_the_address = destination.is_ok_and(|network| addresses.iter().any(|address| network.contains(address)));
    let has_the_port = |port: u16| match acl["protocol"].as_str() {
        Some("tcp") => {
            let range = acl["ports"].to_string();
            let (first, last) = range.split_once('-').unwrap_or_default();
            (first.parse().unwrap_or(0)..=last.parse().unwrap_or(0)).contains(&port)
        }
        protocol => matches!(protocol, Some("all" | "ip")),
    };
    has_the_address && port.is_none_or(has_the_port)
}
