//! The JSON file in which OSAC keeps a site's public addresses. Everyone edits it in place, under `flock`.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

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
const PURPOSES: [&str; 2] = ["api", "ingress"];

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

/// One cluster's entries in the file.
struct Entries<'a> {
    call: &'a ModuleCall<'a>,
    wanted: Addresses,
}

struct StateFile {
    /// Of the file as it was read. A write goes through only if that is still the same.
    checksum: String,
    content: Value,
}

pub fn agentless_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let entries = Entries { call, wanted: call.parse()? };
    let state = converge(call, &entries)?.content;
    let mut addresses = Map::new();
    for purpose in PURPOSES {
        if let Some(address) = entries.held(&state, purpose).listed().first() {
            addresses.set(purpose, address);
        }
    }
    Ok(map! { "addresses" => addresses, "next_hop" => entries.next_hop(&state) })
}

/// Gives each of the slots that is empty the lowest address of the pool that no slot has.
fn fill_slots(
    public_ips: &Value,
    slots: &[String],
    pool: RangeInclusive<Ipv4Addr>,
) -> std::result::Result<Map, String> {
    let used: Vec<Value> = public_ips.as_map().into_iter().flat_map(Map::values).flat_map(Value::listed).collect();
    let mut free =
        pool.clone().map(|address| Value::from(address.to_string())).filter(|address| !used.contains(address));
    let mut filled = Map::new();
    for slot in slots.iter().filter(|slot| !public_ips[slot.as_str()].truthy()) {
        let address =
            free.next().ok_or_else(|| format!("no public address is free from {} to {}", pool.start(), pool.end()))?;
        filled.set(slot, vec![address]);
    }
    Ok(filled)
}

/// `name` is `START` or `END`.
fn pool_bound(given: &Option<String>, name: &str) -> Result<Ipv4Addr> {
    let parsed = given.as_deref().unwrap_or_default().trim().parse();
    Ok(parsed.map_err(|_| format!("AGENTLESS_NET_PUBLIC_IP_POOL_{name} is {given:?}, not an IPv4 address"))?)
}

impl Entries<'_> {
    fn slot(&self, purpose: &str) -> String {
        format!("{}-{purpose}", self.wanted.key)
    }

    fn held<'v>(&self, state: &'v Value, purpose: &str) -> &'v Value {
        &state["public_ips"][&*self.slot(purpose)]
    }

    fn next_hop(&self, state: &Value) -> Option<String> {
        parse_network(&state["veth_state"][&*self.wanted.key]["ns_ip"].to_string())
            .map(|network| network.addr().to_string())
    }

    /// What to add to the file's `public_ips`.
    fn new_addresses(&self, state: &Value) -> Result<Map> {
        let Addresses { file, key, purposes, pool_start, pool_end, .. } = &self.wanted;
        if self.next_hop(state).is_none() {
            let host = self.call.host.name;
            return Err(format!("{file} on {host} has no router for {key}: cluster_infra must run first").into());
        }
        let pool = pool_bound(pool_start, "START")?..=pool_bound(pool_end, "END")?;
        let slots: Vec<_> = purposes.iter().map(|purpose| self.slot(purpose)).collect();
        Ok(fill_slots(&state["public_ips"], &slots, pool)?)
    }

    /// The cluster's own entries, or null if it has none.
    fn shown(&self, state: &Value) -> Value {
        let mut ours = map! {
            "api" => self.held(state, "api"),
            "ingress" => self.held(state, "ingress"),
            "target" => &state["dnat_state"][&*self.wanted.key],
        };
        ours.retain(|_, value| value.truthy());
        if ours.is_empty() { Value::Null } else { ours.into() }
    }
}

impl Resource for Entries<'_> {
    type State = StateFile;
    /// The checksum that was read, with the content to write.
    type Step = StateFile;

    fn observe(&self) -> Result<StateFile> {
        if let Some(planned) = self.call.host.planned(&self.wanted.file) {
            return Ok(StateFile { checksum: String::new(), content: planned });
        }
        let output = self.call.host.script(Command::script(READ, &[&self.wanted.file]))?;
        let parsed = if output.stdout.is_empty() { Ok(Value::Null) } else { json::parse(&output.stdout_text()) };
        let content =
            parsed.map_err(|error| format!("{} on {} is not JSON: {error}", self.wanted.file, self.call.host.name))?;
        Ok(StateFile { checksum: checksum(&output.stdout), content })
    }

    fn diff(&self, now: &StateFile) -> Result<Vec<(Change, StateFile)>> {
        let Addresses { state, key, api_address, api_port, .. } = &self.wanted;
        let patch = match state {
            State::Query => return Ok(Vec::new()),
            State::Absent => map! {
                "public_ips" => map! { self.slot("api") => Value::Null, self.slot("ingress") => Value::Null },
                "dnat_state" => map! { key => Value::Null },
            },
            State::Present => {
                let target = map! { "api_internal_ip" => api_address.clone(), "api_port" => *api_port };
                map! { "public_ips" => self.new_addresses(&now.content)?, "dnat_state" => map! { key => target } }
            }
        };
        let after = merge_patch(&now.content, &patch.into());
        let change =
            Change::between("address claims", key, self.call.host.name, self.shown(&now.content), self.shown(&after));
        let Some(change) = change else { return Ok(Vec::new()) };
        Ok(vec![(change, StateFile { checksum: now.checksum.clone(), content: after })])
    }

    fn apply(&self, _: &Permit, StateFile { checksum, content }: &StateFile) -> Result<()> {
        if self.call.host.rehearses(&self.wanted.file, || content.clone()) {
            return Ok(());
        }
        let stdin = json::Style { indent: Some(2), ..json::Style::default() }.write(content).into();
        let output =
            self.call.host.run(Command { stdin, ..Command::script(REPLACE, &[&self.wanted.file, checksum]) })?;
        match output.status {
            0 => Ok(()),
            SOMEONE_WROTE_FIRST => Err(Failure::conflict(format!("{} keeps changing", self.wanted.file))),
            _ => Err(format!("cannot write {}: {}", self.wanted.file, output.stderr_text().trim()).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills the slots of the cluster `a` from 192.0.2.1 to 192.0.2.3.
    fn filled(public_ips: Map) -> std::result::Result<Map, String> {
        let pool = Ipv4Addr::new(192, 0, 2, 1)..=Ipv4Addr::new(192, 0, 2, 3);
        fill_slots(&public_ips.into(), &["a-api".into(), "a-ingress".into()], pool)
    }

    #[test]
    fn each_slot_gets_the_lowest_address_that_nobody_has() {
        let expected = map! { "a-api" => vec!["192.0.2.1"], "a-ingress" => vec!["192.0.2.3"] };
        assert_eq!(filled(map! { "b-api" => vec!["192.0.2.2"] }), Ok(expected));
    }

    #[test]
    fn a_slot_keeps_its_address_and_an_emptied_one_gets_a_new_one() {
        let held = map! { "a-api" => vec!["192.0.2.1"], "a-ingress" => Vec::<Value>::new() };
        assert_eq!(filled(held), Ok(map! { "a-ingress" => vec!["192.0.2.2"] }));
    }

    #[test]
    fn a_pool_with_too_few_addresses_gives_none() {
        let held = map! { "b-api" => vec!["192.0.2.1", "192.0.2.3"] };
        assert_eq!(filled(held), Err("no public address is free from 192.0.2.1 to 192.0.2.3".into()));
    }
}
