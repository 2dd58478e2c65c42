//! `trace`.

use serde_json::{Value, json};

use super::edit_rule;
use crate::support::dns::ZONE;
use crate::support::site::{Parts, Site, dnat};

fn paths(site: &Site, what: &str) -> Vec<Value> {
    site.folder.rackwright(&["trace", what, "--format=json"]).succeeds().json()["paths"].as_array().unwrap().clone()
}

/// As `kind: detail`.
fn first_broken(site: &Site, what: &str) -> Option<String> {
    let path = paths(site, what).remove(0);
    let link = &path["links"][path["first_broken"].as_u64()? as usize];
    Some(format!("{}: {}", site.plain(&link["kind"]), site.plain(&link["detail"])))
}

#[test]
fn a_cluster_is_found_by_any_of_its_names_and_its_first_broken_link_is_marked() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["cluster"]);
    let console = format!("https://Console.apps.{}.{ZONE}/", site.cluster);
    let ingress = paths(&site, &console);
    let mut kinds: Vec<&str> =
        ingress[0]["links"].as_array().unwrap().iter().map(|link| link["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    let expected = "DNS name, public address, NAT rule, ACL, VIP, Service, server cluster, V-Net, port, host";
    assert_eq!(kinds.join(", "), expected);
    assert_eq!(ingress[0]["state"], "ok");
    assert_eq!(site.plain(&ingress[0]["links"][2]["owner"]), "clusterorder/osac/N");
    for what in ["203.0.113.3", "192.168.101.28", "192.168.101.2", "server-1", "agent-2"] {
        assert_eq!(paths(&site, what), ingress, "{what}");
    }
    assert_eq!(paths(&site, &format!("ClusterOrder/{}", site.cluster))[1..], ingress);
    assert_eq!(first_broken(&site, "server-3").unwrap(), "host: is in no cluster, and is no instance's host");
    site.folder.rackwright(&["trace", "192.0.2.200"]).exits(1).says("Nothing on this site is known as");

    // From the inside out, so that each is the first.
    let expect = |broken: &str| assert_eq!(first_broken(&site, &console).unwrap(), broken);
    let agent = format!("/apis/agent-install.openshift.io/v1beta1/namespaces/{}/agents/agent-2", site.registry);
    site.hub.patch(&agent, json!({"spec": {"approved": false}}));
    expect("host: its Agent agent-2 is not approved");
    site.guest().send("DELETE", "/api/v1/namespaces/openshift-ingress/services/external-ingress", &Value::Null).json();
    expect("Service: does not exist in the guest cluster, or has no address");
    edit_rule(&site, "-http-dnat", json!({"dnatToIP": "10.9.9.9/32"}));
    expect("NAT rule: leads to 10.9.9.9:80, not 192.168.101.28");
    edit_rule(&site, "-https-dnat", json!({"state": "disabled"}));
    expect("NAT rule: is disabled");
    site.netris("POST", "/api/v2/nat", dnat("vpn", "", "203.0.113.3", 1194)).json();
    expect("public address: is shared with something that is not OSAC's, by the NAT rule vpn");
    let ran = site.folder.rackwright(&["trace", &site.cluster, "--detailed-exitcode"]).exits(2);
    assert_eq!(ran.stdout.matches("<- first broken link").count(), 1);
    site.withdraw().succeeds();
    expect("DNS name: has no record");
}

#[test]
fn a_site_that_denies_by_default_needs_an_acl() {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["netris"]["acl_policy"] = json!("deny");
        site["controllers"] = json!(false);
    });
    site.run_all(&["external_ip_pool", "external_ip", "virtual_network", "subnet"]);
    assert_eq!(first_broken(&site, "192.0.2.1").unwrap(), "NAT rule: does not exist");
    site.run_all(&["attach"]);
    assert_eq!(first_broken(&site, "192.0.2.1").unwrap(), "ACL: is deny, and no ACL permits this traffic");
    site.run_all(&["security_group"]);
    assert_eq!(first_broken(&site, "10.7.1.9"), None);
}
