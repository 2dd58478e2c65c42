//! The command `claims`.

use serde_json::Value;

use crate::support::shared_pool::{cluster_job, external_ip_job, shared_pool};
use crate::support::site::Parts;
use crate::support::{BINARY, Ran};

#[test]
fn claims_are_listed_and_only_orphans_whose_address_is_unused_are_freed() {
    let site = shared_pool(Parts::Simulated, "203.0.113.0/27", false);
    for mut job in [cluster_job(&site, 0, "netris"), external_ip_job(&site, 1), cluster_job(&site, 2, "nico")] {
        Ran::of(&mut job).succeeds();
    }
    for number in [0, 2] {
        let order = site.osac_path("clusterorders", &format!("{}{number}", site.cluster));
        site.hub.send("DELETE", &order, &Value::Null).json();
    }
    let api_rule = site.netris_list("nat").into_iter().find(|rule| rule["destinationPort"] == "6443").unwrap();
    site.netris("DELETE", &format!("/api/v2/nat/{}", api_rule["id"]), Value::Null).json();
    let standings = |more: &[&str]| {
        let claims = site.folder.rackwright(&[&["claims", "--json"], more].concat()).succeeds().json();
        site.plain(&claims.as_array().unwrap().iter().map(|claim| claim["standing"].clone()).collect())
    };
    let writes = site.writes_during(|| assert_eq!(standings(&[]), "[orphan,kept,held,orphan]"));
    assert!(writes.is_empty(), "{writes:#?}");

    let mut blind = site.folder.command(BINARY, &["claims", "--free-orphans"]);
    Ran::of(blind.env_remove("NETRIS_CONTROLLER_URL")).succeeds().says("Netris was not asked");
    assert_eq!(standings(&[]), "[orphan,kept,held]");
    assert_eq!(standings(&["--free-orphans"]), "[freed,kept,held]");
    assert_eq!(standings(&[]), "[kept,held]");
    let listing = site.folder.rackwright(&["claims"]).succeeds();
    listing.says("its owner is gone, but the NAT rule c0x0-ingress-http-dnat uses the address");
}
