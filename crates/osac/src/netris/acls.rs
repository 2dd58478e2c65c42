//! One SecurityGroup's ACLs, as Netris has them.

use indexmap::IndexMap;
use jiff::Timestamp;
use rackwright_ansible::modules::Result;
use rackwright_clients as clients;
use rackwright_clients::netris::{ACLS, Netris, id_of, shown_id};
use rackwright_core::value::{Map, MapExt, Value, coerce, map};

use super::named::{Family, keeping};

#[derive(Clone)]
pub struct Acls<'a> {
    /// The group's.
    pub name: &'a str,
    /// Where to look.
    pub vpcs: Vec<i64>,
    pub bodies: Vec<Value>,
    /// The VPCs in which ACLs of these names are another namespace's.
    pub of_namesakes: Vec<Option<i64>>,
}

/// What an ACL lets through. It is read with a bare address and a length, and `protocol` for `proto`.
pub fn content(acl: &Value) -> Map {
    let protocol = acl.get("protocol").unwrap_or(&acl["proto"]);
    let prefix = |side: &str| {
        acl.get(&format!("{side}_length")).map_or_else(
            || acl[&format!("{side}_prefix")].to_string(),
            |length| format!("{}/{length}", acl[&format!("{side}_prefix")]),
        )
    };
    let mut content = map! {
        "action" => &acl["action"],
        "protocol" => protocol,
        "source" => prefix("src"),
        "destination" => prefix("dst"),
        "reverse" => &acl["reverse"],
    };
    if matches!(protocol.as_str(), Some("tcp" | "udp")) {
        let port = |key: &str| coerce::to_int(&acl[key]).unwrap_or_default();
        content.set("ports", format!("{}-{}", port("dst_port_from"), port("dst_port_to")));
        content.set("source_ports", format!("{}-{}", port("src_port_from"), port("src_port_to")));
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
        if self.of_namesakes.contains(&id_of(&acl["vpc"])) {
            return Ok(false);
        }
        let name = acl["name"].to_string();
        let comment = acl["comment"].as_str().unwrap_or_default().trim();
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
        let is_ours = is_named && is_ours_by_comment;
        if !is_ours && self.bodies.iter().any(|body| body["name"] == acl["name"]) {
            return Err(self.foreign(acl, &format!("its comment is {comment:?}")));
        }
        Ok(is_ours)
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
