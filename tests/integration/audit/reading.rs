//! What the audit reads, with which rights, and what it says when it cannot.

use serde_json::{Value, json};

use super::{audit, findings, report, set_of};
use crate::support::dns::{self, ZONE};
use crate::support::kubernetes::HUB;
use crate::support::site::{Parts, Site, dnat};
use crate::support::{BINARY, Folder, Ran, project};

#[test]
fn what_cannot_be_read_is_a_finding_and_makes_no_orphan() {
    let mut site = Site::new(Parts::Simulated);
    site.run_all(&["external_access", "attach"]);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0);
    let parts =
        ["/api/v2/nat", "l4lb", "/api/acl", "clusterorders", "externalips", "services", "configmaps", "leases", "dns "];
    for part in parts {
        site.lab("PUT", "fault", json!({"effect": {"status": 403}, "matching": part, "times": 1000}));
        let found = findings(&site, &[]);
        assert!(found.iter().any(|finding| finding.starts_with("unread")), "{part}: {found:?}");
        assert!(found.iter().all(|finding| finding.starts_with("un")), "{part}: {found:?}");
    }
    audit(&site, &[]).exits(2).says("INCOMPLETE");
    audit(&site, &["--detailed-exitcode"]).exits(1);
    audit(&site, &["--out", "repairs.json"]).exits(1).says("nothing is repaired from a partial audit");
    assert!(!site.folder.path("repairs.json").exists());
}

#[test]
fn a_capture_audits_as_its_site_does_and_names_stay_text() {
    let site = Site::described(Parts::Simulated, |site, _| {
        let name = "x```\u{1b}[2J'; rm {{ y }}";
        site["netris"]["nat_rules"] =
            json!([dnat(&format!("{name}-api-dnat"), &format!("OSAC API DNAT for {name}"), "203.0.113.20", 6443)]);
        site["dns"]["records"] = json!([{"name": format!("api.old.{ZONE}"), "address": "203.0.113.21", "ttl": 60}]);
    });
    site.run_all(&["external_access"]);
    let live = report(&site, &[]);
    assert_eq!(live["format_version"], 1);
    assert_eq!(live["findings"].as_array().unwrap().len(), 4, "{live:#}");
    site.folder.rackwright(&["lab", "capture", "--out", "captured.yml"]).succeeds();
    let from_file =
        Ran::of(site.folder.command(BINARY, &["audit", "--site", "captured.yml", "--format=json"]).env_clear());
    assert_eq!(from_file.succeeds().json(), live);

    assert!(findings(&site, &["-n", "elsewhere"]).iter().all(|finding| finding.starts_with("orphan")));
    audit(&site, &[]).says(r"x```\u{1b}[2J").never_says("\u{1b}[2J");
    audit(&site, &["--format=markdown"]).says("````text\n  clusterorder/");
    let orphan = live["findings"].as_array().unwrap().iter().find(|own| own["address"] == "203.0.113.20").unwrap();
    let command = orphan["command"].as_str().unwrap().replace("rackwright ", &format!("{BINARY} "));
    Ran::of(&mut site.folder.command("sh", &["-c", &command])).succeeds();
    assert_eq!(site.rules().len(), 3);
}

#[test]
fn read_only_rights_on_a_real_hub_and_a_real_zone_are_enough() {
    let mut site = Site::new(Parts::Real);
    site.run_all(&["external_access"]);
    let role: Value =
        serde_yaml::from_str(&std::fs::read_to_string(project("deploy/audit-role.yaml")).unwrap()).unwrap();
    let admin = HUB.api();
    admin.put(&role);
    admin.put(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "osac", "name": "auditor"}}),
    );
    admin.put(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "auditor"},
        "roleRef": {"kind": "ClusterRole", "name": "rackwright-audit"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "osac", "name": "auditor"}],
    }));
    let token =
        admin.send("POST", "/api/v1/namespaces/osac/serviceaccounts/auditor/token", &json!({"spec": {}})).json();
    let path = site.folder.write("auditor", HUB.kubeconfig(token["status"]["token"].as_str().unwrap()).to_string());
    site.folder.set("KUBECONFIG", &path);
    site.folder.set("K8S_AUTH_KUBECONFIG", &path);
    // Other tests have their clusters on this hub too, and the guests of those are not ours to ask.
    let own = |site: &Site| {
        let mut found = findings(site, &["--only", &format!("{},old", site.cluster)]);
        found.retain(|finding| !finding.starts_with("unread the guest"));
        found
    };
    assert_eq!(own(&site), set_of(&[]));
    site.folder.rackwright(&["trace", &format!("api.{}.{ZONE}", site.cluster), "--detailed-exitcode"]).succeeds();

    // So many that the transfer takes several messages.
    let mut records: String = (0..3000).map(|number| format!("host{number} A 192.0.2.1\n")).collect();
    records.push_str("api.old A 203.0.113.21\n");
    let mut transferring = Folder::new();
    let _server = dns::start_knot(&mut transferring, &records);
    site.folder.set("DNS_SERVER", transferring.setting("DNS_SERVER"));
    assert_eq!(own(&site), set_of(&["drift clusterorder/osac/N", "orphan clusterorder/old"]));
    assert_eq!(report(&site, &[])["foreign"]["DNS record"], 3001);

    let mut refusing = Folder::new();
    let _server = dns::start_knot_allowing("update", &mut refusing, &format!("api.{} A 192.0.2.9", site.cluster));
    site.folder.set("DNS_SERVER", refusing.setting("DNS_SERVER"));
    assert_eq!(own(&site), set_of(&["drift clusterorder/osac/N", "unread the records of clusters that are gone"]));
    audit(&site, &["--only", &site.cluster]).succeeds().says("address is 192.0.2.9, not 203.0.113.3");
}
