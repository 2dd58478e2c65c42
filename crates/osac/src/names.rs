//! The names that objects in a controller have when they are named by their resource's API id.

use uuid::Uuid;

const PREFIXES: [(&str, &str); 7] = [
    ("VirtualNetwork", "osac-vn-"),
    ("Subnet", "osac-sn-"),
    ("ExternalIPPool", "osac-pool-"),
    ("ExternalIP", "osac-eip-"),
    ("ExternalIPAttachment", "osac-eipa-"),
    ("NATGateway", "osac-natgw-"),
    ("FabricDomain", "osac-fd-"),
];

/// A kind that has no object of its own goes by its bare id.
pub fn of(kind: &str, id: &str) -> String {
    let prefix = PREFIXES.iter().find(|(own, _)| *own == kind).map_or("", |(_, prefix)| prefix);
    format!("{prefix}{id}")
}

/// The id that a name was made from, if it was.
pub fn id_in(name: &str) -> Option<&str> {
    PREFIXES.iter().find_map(|(_, prefix)| name.strip_prefix(prefix)).filter(|rest| is_id(rest))
}

/// A UUID in lower case, with its hyphens.
pub fn is_id(text: &str) -> bool {
    Uuid::try_parse(text).is_ok_and(|uuid| uuid.to_string() == text)
}
