//! The hub, and which of its objects are the site's own.

use std::io;

use serde_json::Value;

use super::client::Client;
use super::objects::name_of;
use crate::json::ValueExt;

pub struct Hub {
    pub client: Client,
    /// A real hub may be shared with other sites.
    is_real: bool,
    own_namespaces: Vec<String>,
    /// The names of the site's pools of public addresses.
    pub own_pools: Vec<String>,
}

impl Hub {
    /// `given` are the objects in the site's file.
    pub fn new(client: Client, is_real: bool, given: &[Value]) -> Self {
        let names_of = |kinds: &[&str]| {
            given.iter().filter(|object| kinds.iter().any(|kind| object["kind"] == *kind)).map(name_of).collect()
        };
        Self {
            client,
            is_real,
            own_namespaces: names_of(&["Namespace"]),
            own_pools: names_of(&["ExternalIPPool", "PublicIPPool"]),
        }
    }

    /// On a real hub, only those in the site's own namespaces.
    pub fn own(&self, api_version: &str, kind: &str) -> io::Result<Vec<Value>> {
        let mut objects = self.client.list(api_version, kind, None)?;
        if self.is_real {
            objects.retain(|object| self.own_namespaces.contains(&object["metadata"]["namespace"].text()));
        }
        Ok(objects)
    }
}
