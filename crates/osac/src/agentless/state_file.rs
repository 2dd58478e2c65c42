//! The JSON file in which OSAC keeps a site's public addresses. Everyone edits it in place, under `flock`.

use std::net::Ipv4Addr;

use rackwright_ansible::connection::Command;
use rackwright_ansible::modules::host::checksum;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, MapExt, Value, json, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

const READ: &str = r#"[ ! -e "$1" ] || exec flock -s -w 60 "$1" cat -- "$1""#;
/// The file keeps its inode, because that is what the others lock.
const REPLACE: &str = r#"set -e; new=$(cat); exec 9< "$1"; flock -w 60 9
[ "$(sha1sum < "$1" | cut -c1-40)" = "$2" ] || exit 75
printf %s "$new" > "$1"; sync -- "$1" || :"#;
const SOMEONE_WROTE_FIRST: i32 = 75;

/// Takes or releases a cluster's public addresses in the state file. Gives `addresses` by purpose, and `next_hop`.
#[derive(Deserialize, JsonSchema)]
pub struct Addresses {
    #[serde(default)]
    state: State,
    file: String,
    /// `<working namespace>-<cluster>`.
    key: String,
    /// Some of `api` and `ingress`.
    #[serde(default)]
    purposes: Vec<String>,
    pool_start: Option<String>,
    pool_end: Option<String>,
    /// Recorded for OSAC's own removal.
    api_address: Option<String>,
    api_port: Option<u16>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Present,
    Absent,
    Query,
}

struct Entries<'a> {
    call: &'a ModuleCall<'a>,
    wanted: Addresses,
}

pub fn agentless_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let entries = Entries { call, wanted: call.parse()? };
    let (_, state) = converge(call, &entries)?;
    let held = ["api", "ingress"].into_iter().filter_map(|purpose| {
        Some((purpose.into(), state["public_ips"][&*entries.slot(purpose)].listed().first()?.clone()))
    });
    Ok(map! { "addresses" => held.collect::<Map>(), "next_hop" => entries.next_hop(&state) })
}

impl Entries<'_> {
    fn slot(&self, purpose: &str) -> String {
        format!("{}-{purpose}", self.wanted.key)
    }

    fn next_hop(&self, state: &Value) -> Option<String> {
        parse_network(&state["veth_state"][&*self.wanted.key]["ns_ip"].to_string())
            .map(|network| network.addr().to_string())
    }

    fn taken(&self, state: &Value) -> Result<Map> {
        let Addresses { file, key, pool_start, pool_end, .. } = &self.wanted;
        self.next_hop(state).ok_or_else(|| {
            format!("{file} on {} has no router for {key}: cluster_infra must run first", self.call.host.name)
        })?;
        let end = |given: &Option<String>, name: &str| {
            given
                .as_deref()
                .unwrap_or_default()
                .trim()
                .parse::<Ipv4Addr>()
                .map_err(|_| format!("AGENTLESS_NET_PUBLIC_IP_POOL_{name} is {given:?}, not an IPv4 address"))
        };
        let used: Vec<Value> =
            state["public_ips"].as_map().into_iter().flat_map(Map::values).flat_map(Value::listed).collect();
        let (first, last) = (end(pool_start, "START")?, end(pool_end, "END")?);
        let mut free =
            (first..=last).map(|address| Value::from(address.to_string())).filter(|address| !used.contains(address));
        let mut taken = Map::new();
        for slot in self
            .wanted
            .purposes
            .iter()
            .map(|purpose| self.slot(purpose))
            .filter(|slot| !state["public_ips"][slot.as_str()].truthy())
        {
            taken.set(
                &slot,
                vec![free.next().ok_or_else(|| format!("no public address is free from {first} to {last}"))?],
            );
        }
        Ok(taken)
    }
}

impl Resource for Entries<'_> {
    /// The file's checksum and content.
    type State = (String, Value);
    type Step = (String, Value);

    fn observe(&self) -> Result<Self::State> {
        if let Some(planned) = self.call.host.planned(&self.wanted.file) {
            return Ok((String::new(), planned));
        }
        let output = self.call.host.script(Command::script(READ, &[&self.wanted.file]))?;
        let state = if output.stdout.is_empty() { Ok(Value::Null) } else { json::parse(&output.stdout_text()) };
        Ok((
            checksum(&output.stdout),
            state.map_err(|error| format!("{} on {} is not JSON: {error}", self.wanted.file, self.call.host.name))?,
        ))
    }

    fn diff(&self, (version, state): &Self::State) -> Result<Vec<(Change, Self::Step)>> {
        let (addresses, target) = match self.wanted.state {
            State::Query => return Ok(Vec::new()),
            State::Absent => {
                (map! { self.slot("api") => Value::Null, self.slot("ingress") => Value::Null }, Value::Null)
            }
            State::Present => (
                self.taken(state)?,
                map! { "api_internal_ip" => self.wanted.api_address.clone(), "api_port" => self.wanted.api_port }
                    .into(),
            ),
        };
        let after = merge_patch(
            state,
            &map! { "public_ips" => addresses, "dnat_state" => map! { &self.wanted.key => target } }.into(),
        );
        let ours = |state: &Value| {
            let mut ours = map! { "api" => &state["public_ips"][&*self.slot("api")], "ingress" => &state["public_ips"][&*self.slot("ingress")], "target" => &state["dnat_state"][&*self.wanted.key] };
            ours.retain(|_, value| value.truthy());
            Value::from(Some(ours).filter(|ours| !ours.is_empty()))
        };
        let change =
            Change::between("address claims", &self.wanted.key, self.call.host.name, ours(state), ours(&after));
        Ok(change.map(|change| (change, (version.clone(), after))).into_iter().collect())
    }

    fn apply(&self, _: &Permit, (version, after): &Self::Step) -> Result<()> {
        if self.call.host.rehearses(&self.wanted.file, || after.clone()) {
            return Ok(());
        }
        let stdin = json::Style { indent: Some(2), ..json::Style::default() }.write(after).into();
        let output =
            self.call.host.run(Command { stdin, ..Command::script(REPLACE, &[&self.wanted.file, version]) })?;
        match output.status {
            0 => Ok(()),
            SOMEONE_WROTE_FIRST => Err(Failure::conflict(format!("{} keeps changing", self.wanted.file))),
            _ => Err(format!("cannot write {}: {}", self.wanted.file, output.stderr_text().trim()).into()),
        }
    }
}
