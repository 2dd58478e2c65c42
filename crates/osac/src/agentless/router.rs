//! A cluster's DNAT rules and routes on a network node. Whatever names one of its public addresses is the cluster's.

use std::net::Ipv4Addr;

use rackwright_ansible::connection::Command;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

const LIST_RULES: &str = r#"exec ip netns exec "$1" iptables -w -t nat -S PREROUTING"#;
/// A router that is gone has no rules left to remove.
const LIST_RULES_IF_ANY: &str =
    r#"[ ! -e "/run/netns/$1" ] || exec ip netns exec "$1" iptables -w -t nat -S PREROUTING"#;
const EDIT_RULE: &str =
    r#"n=$1; [ "$2" = add ] && verb=-A || verb=-D; shift 3; exec ip netns exec "$n" iptables -w -t nat "$verb" "$@""#;
const LIST_ROUTES: &str = "exec vtysh -c 'show running-config'";
const EDIT_ROUTE: &str =
    r#"[ "$2" = add ] && no= || no='no '; shift 2; exec vtysh -c 'configure terminal' -c "$no$*" -c end >&2"#;

/// Makes the DNAT rules for `addresses` in a router namespace exactly `rules`.
#[derive(Deserialize, JsonSchema)]
pub struct Dnat {
    router: String,
    addresses: Vec<Ipv4Addr>,
    #[serde(default)]
    rules: Vec<Forward>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forward {
    public: Ipv4Addr,
    target: Ipv4Addr,
    port: u16,
}

/// Makes FRR's static routes for `addresses` lead to `next_hop`, or without one removes them.
#[derive(Deserialize, JsonSchema)]
pub struct Routes {
    addresses: Vec<Ipv4Addr>,
    next_hop: Option<Ipv4Addr>,
}

/// Lines of configuration that a program lists, adds and removes.
struct Lines<'a> {
    call: &'a ModuleCall<'a>,
    kind: &'static str,
    router: &'a str,
    /// `$1` is the router.
    list: &'static str,
    /// `$2` is `add` or `remove`, and the line's words follow.
    edit: &'static str,
    is_ours: &'a dyn Fn(&str) -> bool,
    wanted: Vec<String>,
}

enum Edit {
    Add(String),
    Remove(String),
}

pub fn agentless_dnat(call: &ModuleCall<'_>) -> Result<Map> {
    let dnat: Dnat = call.parse()?;
    if dnat.router.is_empty() || !dnat.router.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(format!("{:?} is not a router's name", dnat.router).into());
    }
    let line = |Forward { public, target, port }: &Forward| {
        format!("-A PREROUTING -d {public}/32 -p tcp -m tcp --dport {port} -j DNAT --to-destination {target}:{port}")
    };
    let lines = Lines {
        call,
        kind: "DNAT rule",
        router: &dnat.router,
        list: if dnat.rules.is_empty() { LIST_RULES_IF_ANY } else { LIST_RULES },
        edit: EDIT_RULE,
        is_ours: &|line| {
            line.contains(" -j DNAT ")
                && dnat.addresses.iter().any(|address| line.contains(&format!(" -d {address}/32 ")))
        },
        wanted: dnat.rules.iter().map(line).collect(),
    };
    converge(call, &lines).map(|_| Map::new())
}

pub fn agentless_routes(call: &ModuleCall<'_>) -> Result<Map> {
    let routes: Routes = call.parse()?;
    let wanted = match routes.next_hop {
        Some(hop) => routes.addresses.iter().map(|address| format!("ip route {address}/32 {hop}")).collect(),
        None => Vec::new(),
    };
    let lines = Lines {
        call,
        kind: "route",
        router: "FRR",
        list: LIST_ROUTES,
        edit: EDIT_ROUTE,
        is_ours: &|line| routes.addresses.iter().any(|address| line.starts_with(&format!("ip route {address}/32 "))),
        wanted,
    };
    converge(call, &lines).map(|_| Map::new())
}

impl Lines<'_> {
    fn key(&self) -> String {
        format!("{} {}", self.kind, self.router)
    }

    fn all(&self) -> Result<Vec<String>> {
        if let Some(planned) = self.call.host.planned(&self.key()) {
            return Ok(planned.listed().iter().map(Value::to_string).collect());
        }
        let listing = self.call.host.script(Command::script(self.list, &[self.router]))?.stdout_text();
        Ok(listing.lines().map(|line| line.trim_end().to_owned()).collect())
    }

    fn change(&self, edit: &Edit) -> Option<Change> {
        let there = Value::from(map! { "in" => self.router });
        match edit {
            Edit::Add(line) => Change::between(self.kind, line, self.call.host.name, Value::Null, there),
            Edit::Remove(line) => Change::between(self.kind, line, self.call.host.name, there, Value::Null),
        }
    }

    fn rehearse(&self, edit: &Edit) -> Result<()> {
        let mut all = self.all()?;
        match edit {
            Edit::Add(line) => all.push(line.clone()),
            Edit::Remove(line) => {
                if let Some(at) = all.iter().position(|own| own == line) {
                    all.remove(at);
                }
            }
        }
        self.call.host.rehearses(&self.key(), || all.into());
        Ok(())
    }
}

impl Resource for Lines<'_> {
    type State = Vec<String>;
    type Step = Edit;

    fn observe(&self) -> Result<Vec<String>> {
        Ok(self.all()?.into_iter().filter(|line| (self.is_ours)(line)).collect())
    }

    /// Adding comes first, so that an address is never without a rule.
    fn diff(&self, now: &Vec<String>) -> Result<Vec<(Change, Edit)>> {
        let missing = self.wanted.iter().filter(|line| !now.contains(line));
        let mut edits: Vec<_> = missing.cloned().map(Edit::Add).collect();
        for (at, line) in now.iter().enumerate() {
            let is_repeated = now[..at].contains(line);
            if is_repeated || !self.wanted.contains(line) {
                edits.push(Edit::Remove(line.clone()));
            }
        }
        Ok(edits.into_iter().filter_map(|edit| Some((self.change(&edit)?, edit))).collect())
    }

    fn apply(&self, _: &Permit, edit: &Edit) -> Result<()> {
        if self.call.rehearsal.is_some() {
            return self.rehearse(edit);
        }
        let (verb, line) = match edit {
            Edit::Add(line) => ("add", line),
            Edit::Remove(line) => ("remove", line),
        };
        let words = shlex::split(line).ok_or_else(|| format!("cannot read the rule {line:?}"))?;
        let mut arguments = vec![self.router, verb];
        arguments.extend(words.iter().map(String::as_str));
        self.call.host.script(Command::script(self.edit, &arguments)).map(drop)
    }
}
