//! What NICo does with an object's fields: which it gives back, which can change, and when two values agree.

use std::collections::BTreeSet;

use rackwright_clients::nico::{Kind, is_leaving};
use rackwright_core::value::{Map, Value, map, secret, yaml};

/// These ask for something to be done, and no read gives them back.
pub const REBOOT_REQUESTS: [&str; 3] = ["triggerReboot", "rebootWithCustomIpxe", "applyUpdatesOnReboot"];
pub const DELETION_OPTIONS: [&str; 2] = ["machineHealthIssue", "isRepairTenant"];
/// An update must have both of these, or neither.
pub const TOGETHER: [&str; 2] = ["interfaces", "secondaryVpcIds"];

pub fn is_taken_on_creation(kind: Kind, key: &str) -> bool {
    let is_only_a_filter = kind == Kind::Prefix && key == "siteId";
    !is_only_a_filter && !REBOOT_REQUESTS.contains(&key) && !DELETION_OPTIONS.contains(&key)
}

pub fn can_change(kind: Kind, key: &str) -> bool {
    match kind {
        Kind::Vpc => {
            ["name", "description", "labels", "networkSecurityGroupId", "nvLinkLogicalPartitionId"].contains(&key)
        }
        Kind::Instance => !["tenantId", "vpcId", "instanceTypeId", "machineId"].contains(&key),
        _ => key == "name",
    }
}

pub fn field_agrees(key: &str, wanted: &Value, has: &Value) -> bool {
    // The server writes cloud-init's YAML anew, and may add a block of its own.
    let parsed = |text: &Value| {
        let mut config = yaml::parse_data(text.as_str()?).ok()?.pop()?.as_map()?.clone();
        config.shift_remove("phone_home");
        Some(Value::from(config))
    };
    let as_set = |ids: &Value| ids.listed().iter().map(Value::to_string).collect::<BTreeSet<_>>();
    match key {
        "userData" => wanted == has || parsed(wanted).is_some_and(|wanted| Some(wanted) == parsed(has)),
        "secondaryVpcIds" => as_set(wanted) == as_set(has),
        _ => agrees(wanted, has),
    }
}

/// Lists compare by position, without what is being deleted, and maps on the keys that are wanted.
fn agrees(wanted: &Value, has: &Value) -> bool {
    match (wanted, has) {
        (Value::List(wanted), Value::List(has)) => {
            let has: Vec<_> = has.iter().filter(|item| !is_leaving(item)).collect();
            wanted.len() == has.len() && wanted.iter().zip(has).all(|(wanted, has)| agrees(wanted, has))
        }
        (Value::Map(wanted), Value::Map(_)) => wanted.iter().all(|(key, wanted)| {
            // These are read under another name than they are written.
            let read = match key.to_string().as_str() {
                "ipAddress" => &has["requestedIpAddress"],
                "nvLinkLogicalPartitionId" => &has["nvLinklogicalPartitionId"],
                "dpuExtensionServiceId" => &has["dpuExtensionService"]["id"],
                _ => &Value::Null,
            };
            agrees(wanted, read) || agrees(wanted, &has[&key.to_string()])
        }),
        _ => wanted == has,
    }
}

/// An object as its deletion shows it.
pub fn summary(object: &Value) -> Value {
    map! { "id" => &object["id"], "labels" => &object["labels"] }.into()
}

/// A body as a change shows it. Boot scripts and user data carry tokens.
pub fn shown(body: &Value) -> Value {
    let fields = body.as_map().into_iter().flatten().map(|(key, value)| match key.as_str() {
        Some("ipxeScript" | "userData") => (key.clone(), secret::mark(value)),
        _ => (key.clone(), value.clone()),
    });
    fields.collect::<Map>().into()
}
