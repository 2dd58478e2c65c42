//! The arrows of a plan's diagram: from a name to its address, and from an address to where it is forwarded.

use crate::change::Change;
use crate::value::{Value, secret};

/// A change that is to be drawn has one of these kinds, and the fields or the name that are read here.
pub fn paths_of(change: &Change) -> Vec<[String; 2]> {
    let after = secret::hide(&change.after);
    if after.is_null() {
        return Vec::new();
    }
    match change.kind.as_str() {
        "NAT rule" => vec![of_nat_rule(&after)],
        "DNAT rule" => of_iptables_line(&change.name).into_iter().collect(),
        kind if kind.starts_with("DNS A") => of_address_record(&change.name, &after),
        _ => Vec::new(),
    }
}

fn of_nat_rule(rule: &Value) -> [String; 2] {
    let public = rule["public"].to_string();
    let without_port = public.split(':').next().unwrap_or_default();
    [without_port.to_owned(), rule["target"].to_string()]
}

fn of_iptables_line(line: &str) -> Option<[String; 2]> {
    let value_of = |option: &str| {
        let value = line.split(' ').skip_while(|word| *word != option).nth(1)?;
        Some(value.trim_end_matches("/32").to_owned())
    };
    Some([value_of("-d")?, value_of("--to-destination")?])
}

fn of_address_record(name: &str, record: &Value) -> Vec<[String; 2]> {
    record["values"].listed().iter().map(|address| [name.to_owned(), address.to_string()]).collect()
}
