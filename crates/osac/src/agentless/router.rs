//! A cluster's DNAT rules and routes on a network node. Whatever names one of its public addresses is the cluster's.

use std::net::Ipv4Addr;

use rackwright_ansible::connection::Command;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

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
        // A router that is gone has no rules left to remove.
        list: if dnat.rules.is_empty() {
            r#"[ ! -e "/run/netns/$1" ] || exec ip netns exec "$1" iptables -w -t nat -S PREROUTING"#
        } else {
            r#"exec ip netns exec "$1" iptables -w -t nat -S PREROUTING"#
        },
        edit: r#"n=$1; [ "$2" = add ] && verb=-A || verb=-D; shift 3; exec ip netns exec "$n" iptables -w -t nat "$verb" "$@""#,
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
    let lines = Lines {
        call,
        kind: "route",
        router: "FRR",
        list: "exec vtysh -c 'show running-config'",
        edit: r#"[ "$2" = add ] && no= || no='no '; shift 2; exec vtysh -c 'configure terminal' -c "$no$*" -c end >&2"#,
        is_ours: &|line| routes.addresses.iter().any(|address| line.starts_with(&format!("ip route {address}/32 "))),
        wanted: routes
            .next_hop
            .iter()
            .flat_map(|hop| routes.addresses.iter().map(move |address| format!("ip route {address}/32 {hop}")))
            .collect(),
    };
    converge(call, &lines).map(|_| Map::new())
}

impl Lines<'_> {
    fn key(&self) -> String {
        format!("{} {}", self.kind, self.router)
    }

    fn all(&self) -> Result<Vec<String>> {
        let list = || {
            Ok(self
                .call
                .host
                .script(Command::script(self.list, &[self.router]))?
                .stdout_text()
                .lines()
                .map(|line| line.trim_end().to_owned())
                .collect())
        };
        self.call
            .host
            .planned(&self.key())
            .map_or_else(list, |planned| Ok(planned.listed().iter().map(Value::to_string).collect()))
    }
}

impl Resource for Lines<'_> {
    type State = Vec<String>;
    /// Whether to add the line, or remove it.
    type Step = (bool, String);

    fn observe(&self) -> Result<Vec<String>> {
        Ok(self.all()?.into_iter().filter(|line| (self.is_ours)(line)).collect())
    }

    /// Adding comes first, so that an address is never without a rule.
    fn diff(&self, now: &Vec<String>) -> Result<Vec<(Change, Self::Step)>> {
        let missing = self.wanted.iter().filter(|line| !now.contains(line)).map(|line| (true, line));
        let surplus = now
            .iter()
            .enumerate()
            .filter(|(at, line)| !self.wanted.contains(line) || now[..*at].contains(line))
            .map(|(_, line)| (false, line));
        let steps = missing.chain(surplus).filter_map(|(adds, line)| {
            let side = |is_there: bool| Value::from(is_there.then(|| map! { "in" => self.router }));
            Some((
                Change::between(self.kind, line, self.call.host.name, side(!adds), side(adds))?,
                (adds, line.clone()),
            ))
        });
        Ok(steps.collect())
    }

    fn apply(&self, _: &Permit, (adds, line): &Self::Step) -> Result<()> {
        if self.call.rehearsal.is_some() {
            let mut all = self.all()?;
            match all.iter().position(|own| own == line).filter(|_| !adds) {
                Some(at) => drop(all.remove(at)),
                None => all.push(line.clone()),
            }
            self.call.host.rehearses(&self.key(), || all.into());
            return Ok(());
        }
        let words = shlex::split(line).ok_or_else(|| format!("cannot read the rule {line:?}"))?;
        let arguments: Vec<&str> = [self.router, if *adds { "add" } else { "remove" }]
            .into_iter()
            .chain(words.iter().map(String::as_str))
            .collect();
        self.call.host.script(Command::script(self.edit, &arguments)).map(drop)
    }
}
