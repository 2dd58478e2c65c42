//! Attaching an ExternalIP to its target, on Netris.

use serde_json::{Value, json};

use crate::support::site::{Parts, Site, dnat, on_both_sites};

on_both_sites!(attaches_follows_its_target_and_detaches, refuses_what_it_cannot_attach);

fn annotate(site: &Site, key: &str, value: Value) {
    let annotations = json!({format!("osac.openshift.io/{key}"): value});
    site.hub.patch(
        &site.osac_path("externalipattachments", &site.attachment),
        json!({"metadata": {"annotations": annotations}}),
    );
}

fn attaches_follows_its_target_and_detaches(parts: Parts) {
    let site = Site::new(parts);
    site.run("attach", &[]).succeeds().says("changed=1");
    assert_eq!(site.rules(), ["A-dnat all 203.0.113.2:1-65535 192.168.101.28:0 vpc2"]);
    assert_eq!(site.netris_list("nat")[0]["comment"], format!("OSAC ExternalIPAttachment {}", site.attachment));
    assert!(site.writes_during(|| site.run("attach", &[]).succeeds().says("changed=0")).is_empty());

    annotate(&site, "target-ip", json!("10.20.0.15"));
    assert_eq!(site.writes_during(|| site.run("attach", &[]).succeeds()), ["netris PUT /api/v2/nat/1 200"]);
    assert_eq!(site.rules(), ["A-dnat all 203.0.113.2:1-65535 10.20.0.15:0 vpc2"]);

    annotate(&site, "target-ip", json!(null));
    site.run("detach", &[]).succeeds().says("changed=1");
    assert!(site.rules().is_empty());
    assert!(site.writes_during(|| site.run("detach", &[]).succeeds().says("changed=0")).is_empty());
}

fn refuses_what_it_cannot_attach(parts: Parts) {
    let site =
        Site::described(parts, |site, _| site["netris"]["nat_rules"] = json!([dnat("earlier", "", "203.0.113.2", 22)]));
    let refuses = |words: &str| site.refuses("attach", &[], words);
    refuses("the NAT rule earlier already translates it");
    annotate(&site, "target-ip", json!("banana"));
    refuses("\"banana\", the target");
    annotate(&site, "target-ip", json!("2001:db8::1"));
    refuses("Netris NAT is IPv4 only");
    annotate(&site, "externalip-name", json!("nothing"));
    refuses("osac/nothing does not exist");
    annotate(&site, "implementation-strategy", json!("other"));
    refuses("the strategy 'other' is not supported");
}

#[test]
fn an_external_ip_can_lead_to_a_bare_metal_instance() {
    let site = Site::described(Parts::Simulated, |site, _| {
        let hub = site["hub"].as_array_mut().unwrap();
        let attachment = hub.last_mut().unwrap();
        attachment["spec"] = json!({"externalIP": "ip", "baremetalInstance": "u-1"});
        attachment["metadata"]["annotations"].as_object_mut().unwrap().remove("osac.openshift.io/target-ip");
        let metadata = json!({
            "namespace": "the-operators",
            "name": "metal",
            "labels": {"osac.openshift.io/baremetalinstance-uuid": "u-1"},
        });
        let statuses =
            json!([{"interface": "a"}, {"ipAddress": "10.7.0.8"}, {"ipAddress": "10.7.0.9", "primary": true}]);
        hub.push(json!({
            "apiVersion": "osac.openshift.io/v1alpha1",
            "kind": "BareMetalInstance",
            "metadata": metadata,
            "status": {"networkAttachmentStatuses": statuses},
        }));
    });
    site.run("attach", &[]).succeeds();
    assert_eq!(site.rules(), ["A-dnat all 203.0.113.2:1-65535 10.7.0.9:0 vpc2"]);
}

#[test]
fn a_bare_metal_instance_that_cannot_be_found_is_refused() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["hub"].as_array_mut().unwrap().last_mut().unwrap()["spec"] =
            json!({"externalIP": "ip", "baremetalInstance": "u-1"});
    });
    site.run("attach", &[]).exits(2).says("no BareMetalInstance has the UUID u-1");
    assert!(site.rules().is_empty());
}
