//! Planning against a capture of a live site.

use serde_json::json;

use crate::support::site::{Parts, Site};
use crate::support::{BINARY, Folder, Ran};

#[test]
fn a_captured_site_plans_like_the_live_one_and_holds_no_secret() {
    let site = Site::new(Parts::Real);
    site.hub.patch(
        &site.osac_path("clusterorders", &site.cluster),
        json!({"spec": {"pullSecret": "pull-me-secretly", "templateParameters": "{\"k\": \"parameter-secret\"}"}}),
    );
    site.publish().succeeds();
    site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    let captured = site.folder.rackwright(&["lab", "capture"]).succeeds().stdout;
    for secret in ["pull-me", "parameter-secret", "token", site.folder.setting("DNS_TSIG_SECRET")] {
        assert!(!captured.contains(secret), "{captured}");
    }
    let fields = |ran: Ran| {
        let plan = ran.succeeds().json();
        let changes = plan["changes"].as_array().unwrap();
        changes.iter().map(|change| json!([change["name"], change["fields"]])).collect::<Vec<_>>()
    };
    let reviewer = Folder::new();
    let registry = format!("ip_registry_namespace={}", site.registry);
    let site_file = reviewer.write("site.yml", captured);
    let job = site.step("plan", "external_access", &["-e", &registry, "--format", "json", "--site", &site_file]);
    let offline = fields(Ran::of(reviewer.command(BINARY, &[]).args(job.get_args())));
    assert_eq!(offline.len(), 2);
    assert_eq!(offline, fields(Ran::of(&mut site.step("plan", "external_access", &["--format", "json"]))));
}
