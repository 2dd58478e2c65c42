//! `audit`, its repairs, and `trace`.

mod generated;
mod reading;
mod repairs;
mod trace;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Ran;
use crate::support::site::Site;

fn audit(site: &Site, more: &[&str]) -> Ran {
    site.folder.rackwright(&[&["audit"], more].concat())
}

fn report(site: &Site, more: &[&str]) -> Value {
    audit(site, &[&["--format=json"], more].concat()).json()
}

/// Each as `kind resource`, with `N` for the cluster's name and `A` for the attachment's.
fn findings(site: &Site, more: &[&str]) -> BTreeSet<String> {
    let told = |finding: &Value| format!("{} {}", site.plain(&finding["kind"]), site.plain(&finding["resource"]));
    report(site, more)["findings"].as_array().unwrap().iter().map(told).collect()
}

fn set_of(lines: &[&str]) -> BTreeSet<String> {
    lines.iter().map(ToString::to_string).collect()
}

fn apply(site: &Site) -> Ran {
    site.folder.rackwright(&["run", "--plan", "repairs.json"])
}

#[track_caller]
fn repair(site: &Site, more: &[&str]) -> Ran {
    audit(site, &[&["--out", "repairs.json"], more].concat()).succeeds();
    apply(site).succeeds()
}

#[track_caller]
fn assert_clean(site: &Site) {
    audit(site, &["--detailed-exitcode"]).succeeds().says("Nothing is wrong");
}

/// Changes fields of the NAT rule whose name ends so.
#[track_caller]
fn edit_rule(site: &Site, ending: &str, fields: Value) {
    let rules = site.netris_list("nat");
    let read = rules.iter().find(|rule| rule["name"].as_str().unwrap().ends_with(ending)).unwrap();
    let text = |key: &str| read[key].as_str().unwrap();
    let mut body = crate::support::site::dnat(text("name"), text("comment"), text("destinationAddress"), 1);
    for key in ["destinationPort", "dnatToIP", "dnatToPort"] {
        body[key] = read[key].clone();
    }
    body["destinationAddress"] = format!("{}/32", text("destinationAddress").trim_end_matches("/32")).into();
    body["vpc"]["id"] = read["vpc"]["id"].clone();
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    site.netris("PUT", &format!("/api/v2/nat/{}", read["id"]), body).json();
}
