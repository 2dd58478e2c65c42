//! The operator's task contract, through the job API.

mod errors;
mod managers;
mod netris;
mod upgrade;

use serde_json::{Value, json};

use crate::support::operator::Served;
use crate::support::site::{Parts, Site};

const CREATIONS: [&str; 7] = [
    "create_virtual_network",
    "create_subnet",
    "create_security_group",
    "create_external_ip_pool",
    "create_external_ip",
    "attach_external_ip",
    "create_nat_gateway",
];

fn removal_of(task: &str) -> String {
    task.replace("create_", "delete_").replace("attach_", "detach_")
}

/// Its controller takes a name twice, so that a doubled object shows.
fn served_site(adjust: impl FnOnce(&mut Value)) -> (Site, Served) {
    let mut site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["controllers"] = json!(false);
        site["netris"]["behaviour"] = json!({"allow_duplicate_names": true});
        adjust(site);
    });
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0.2);
    let server = Served::start(&site.folder, &[]);
    (site, server)
}

/// The input, with the value at this JSON pointer replaced.
fn with(mut input: Value, pointer: &str, value: Value) -> Value {
    *input.pointer_mut(pointer).unwrap() = value;
    input
}

fn numbered_id(number: usize) -> String {
    format!("bbbbbbbb-0000-4000-8000-{number:012}")
}
