//! V-Nets and servers' ports.

use std::cmp::Reverse;
use std::collections::HashMap;

use rackwright_core::runtime;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::client::{KeptVnet, Netris};
use super::ids::id_of;
pub use super::paths::{SERVERS, VNETS};
use crate::{Error, MOST_REQUESTS_AT_ONCE, Result};

/// What a read of a V-Net has, and a write does not take.
const READ_ONLY: [&str; 13] = [
    "id",
    "createdDate",
    "modifiedDate",
    "status",
    "provisioning",
    "portsCount",
    "internal",
    "macAddress",
    "hwAddressLastOctet",
    "tenant",
    "tenantID",
    "tenantName",
    "vpc",
];

impl Netris {
    /// `/api/v2/hw/ports` will not do: it leaves out each port that is cabled or bonded.
    pub fn ports_of(&self, server: i64) -> Result<Vec<Value>> {
        let path = format!("/api/v2/ports?switchID={server}");
        let reply = self.read(&path)?;
        // OSAC's role also allows for a list that is wrapped once more.
        let mut ports = self.as_list(&path, reply.get("data").unwrap_or(&reply))?;
        // An older controller may not know the filter.
        ports.retain(|port| id_of(&port["switch"]).or(id_of(&port["switchId"])) == Some(server));
        Ok(ports)
    }

    pub fn server_id(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.list(SERVERS)?.iter().find(|server| server["name"].as_str() == Some(name)).and_then(id_of))
    }

    pub fn port(&self, server: &str, port: &str) -> Result<Value> {
        let id = self.server_id(server)?.ok_or_else(|| Error::permanent(format!("Netris has no server {server}")))?;
        let ports = self.ports_of(id)?;
        ports.iter().find(|own| own["port"].as_str() == Some(port)).cloned().ok_or_else(|| {
            let names: Value = ports.iter().map(|port| &port["port"]).collect();
            Error::permanent(format!("the server {server} has no port {port}; it has {names}"))
        })
    }

    /// The ids of those of the `listed` V-Nets that have the port.
    ///
    /// A port does not name its V-Net, and the list has no ports. So the `likely` V-Nets are read first, then the
    /// others from the largest down, until one has the port untagged, which only one can.
    pub fn vnets_with_port(&self, port: i64, listed: &[Value], likely: &[&str]) -> Result<Vec<i64>> {
        let is_likely = |vnet: &&Value| vnet["name"].as_str().is_some_and(|name| likely.contains(&name));
        let (named, mut others): (Vec<&Value>, Vec<&Value>) = listed.iter().partition(is_likely);
        others.retain(|vnet| vnet["portsCount"] != 0.into() || vnet["ports"].truthy());
        others.sort_by_key(|vnet| Reverse(vnet["portsCount"].as_int()));

        // Held throughout, so that hosts side by side share one search.
        let mut kept = self.shared.vnets.lock();
        // The likely ones are always read anew.
        kept.retain(|id, _| named.iter().all(|vnet| id_of(vnet) != Some(*id)));
        let mut holders = Vec::new();
        for batch in [&named[..]].into_iter().chain(others.chunks(MOST_REQUESTS_AT_ONCE)) {
            self.read_changed_vnets(batch, &mut kept)?;
            let mut is_settled = false;
            for id in batch.iter().filter_map(|vnet| id_of(vnet)) {
                let ports = kept.get(&id).map_or(&[][..], |vnet| &vnet.ports);
                if let Some(member) = ports.iter().find(|member| id_of(member) == Some(port)) {
                    holders.push(id);
                    is_settled |= ["accessMode", "access", "untagged"].iter().any(|flag| member[*flag].truthy());
                }
            }
            if is_settled {
                break;
            }
        }
        Ok(holders)
    }

    /// Reads each V-Net whose entry in the list has changed since it was last read.
    fn read_changed_vnets(&self, listed: &[&Value], kept: &mut HashMap<i64, KeptVnet>) -> Result<()> {
        let with_ids = listed.iter().filter_map(|vnet| Some((id_of(vnet)?, *vnet)));
        let unread: Vec<_> =
            with_ids.filter(|(id, vnet)| kept.get(id).is_none_or(|known| known.entry != **vnet)).collect();
        let replies = runtime::in_parallel(&unread, MOST_REQUESTS_AT_ONCE, |(id, _)| self.get(VNETS, *id));
        for ((id, entry), whole) in unread.into_iter().zip(replies) {
            kept.insert(id, KeptVnet { entry: entry.clone(), ports: whole?["ports"].listed() });
        }
        Ok(())
    }
}

/// A PUT takes the whole V-Net, in another shape than a GET gives it, and may reset what it leaves out. So every
/// setting goes back, also one that a later controller has added.
pub fn write_shape(vnet: &Value) -> Value {
    let references = |list: &Value| list.listed().iter().map(|item| only(item, &["id", "name"])).collect::<Value>();
    let gateways: Value = vnet["gateways"].listed().iter().map(|gateway| without(gateway, &["ipFamily"])).collect();
    let mut body = without(vnet, &READ_ONLY);
    body.extend(map! {
        "sites" => references(&vnet["sites"]),
        "guestTenants" => references(&vnet["guestTenants"]),
        "gateways" => gateways,
        "ports" => vnet["ports"].listed().iter().map(written_port).collect::<Value>(),
    });
    body.into()
}

fn written_port(port: &Value) -> Map {
    let mut written = only(port, &["id", "access", "accessMode", "lacp", "untagged"]);
    written.set("state", port["state"].get("value").unwrap_or(&port["state"]));
    // The vendor's provider reads it as `untagged`, and writes it as `accessMode`.
    if port["accessMode"].is_null() && !port["untagged"].is_null() {
        written.set("accessMode", &port["untagged"]);
    }
    if !port["vlan"].is_null() {
        written.set("vlan", port["vlan"].to_string());
    }
    written
}

fn only(object: &Value, keys: &[&str]) -> Map {
    fields_where(object, |key| keys.contains(&key))
}

fn without(object: &Value, keys: &[&str]) -> Map {
    fields_where(object, |key| !keys.contains(&key))
}

fn fields_where(object: &Value, is_kept: impl Fn(&str) -> bool) -> Map {
    let mut fields = object.as_map().cloned().unwrap_or_default();
    fields.retain(|key, value| !value.is_null() && key.as_str().is_some_and(&is_kept));
    fields
}
