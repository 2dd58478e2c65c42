//! IPAM allocations or subnets against those that are wanted.

use ipnet::IpNet;
use rackwright_core::value::{Value, map};

use super::comparison::Comparison;
use crate::netris::ipam::prefix_of;
use crate::survey::ByName;

pub fn compare_prefixes(
    comparison: &mut Comparison<'_>,
    kind: &str,
    found: &ByName<Value>,
    wanted: &[(String, IpNet)],
) {
    let shown = |prefix: Option<IpNet>| map! { "prefix" => prefix.map(|prefix| prefix.to_string()) };
    for (name, prefix) in wanted {
        let object = format!("the {kind} {name}");
        match found.named(name).first() {
            Some(node) => comparison.fields(&object, None, shown(prefix_of(node)), shown(Some(*prefix))),
            None => comparison.missing(&object, None),
        }
    }
}
