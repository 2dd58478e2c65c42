//! DNS records by RFC 2136, and with no provider.

use serde_json::json;

use crate::support::Folder;
use crate::support::dns::{KEY_SECRET, ZONE, start_knot};
use crate::support::site::{Parts, Site};

#[test]
fn a_stale_answer_does_not_end_the_wait() {
    let mut site = Site::new(Parts::Real);
    let mut elsewhere = Folder::new();
    let _stale = start_knot(&mut elsewhere, "* A 192.0.2.66");
    site.folder.set("DNS_RESOLVER", elsewhere.setting("DNS_SERVER"));
    site.run("external_access", &["-e", "external_access_wait_timeout=1"])
        .exits(2)
        .says("answers 192.0.2.66 for api.")
        .says("not 203.0.113.3");
    assert_eq!(site.vips(), json!([null, null]));
}

#[test]
fn a_wildcard_above_is_not_taken_for_our_record() {
    let site = Site::described(Parts::Real, |site, _| {
        site["dns"]["records"] = json!([{"name": format!("*.{ZONE}"), "address": "192.0.2.66", "ttl": 60}])
    });
    site.publish().succeeds();
    assert_eq!(site.names("A"), ["203.0.113.3", "203.0.113.3", "203.0.113.4"]);
    site.withdraw().succeeds();
    assert!(site.writes_during(|| site.withdraw().succeeds()).is_empty());
}

#[test]
fn a_cname_in_the_place_of_a_record_is_named() {
    let mut site = Site::new(Parts::Simulated);
    let _knot = start_knot(&mut site.folder, &format!("api.{} CNAME ns", site.cluster));
    site.publish().exits(2).says("is a CNAME for ns.clusters.example.com");
}

#[test]
fn a_wrong_key_names_the_setting() {
    let mut site = Site::new(Parts::Real);
    site.folder.set("DNS_TSIG_SECRET", KEY_SECRET.replace('d', "e"));
    site.publish().exits(2).says("Check DNS_TSIG_KEY_NAME, DNS_TSIG_SECRET").never_says(&KEY_SECRET.replace('d', "e"));
}

#[test]
fn no_provider_or_an_unsupported_domain_leaves_dns_alone() {
    let site = Site::new(Parts::Simulated);
    site.run("external_access", &["-e", "dns_class=dns.noop.dns"]).succeeds();
    site.run("external_access", &["-e", "external_access_supported_base_domains=example.org"])
        .succeeds()
        .says("no DNS record is touched");
    assert!(!site.requests().iter().any(|request| request.starts_with("dns")));
}
