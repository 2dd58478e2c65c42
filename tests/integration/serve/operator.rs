//! The calls that the OSAC operator makes.

use serde_json::{Value, json};

use crate::support::chart::{await_turn, become_account, install};
use crate::support::operator::{Served, stored_by_server};
use crate::support::site::{Parts, Site};

const PULL_SECRET: &str = "bGFiOm9ubHktcHVsbC1zZWNyZXQ";

/// The ids of the server's child processes.
fn children_of(server: &Served) -> Vec<String> {
    let mut children = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{}/task", server.process.id())).unwrap().flatten() {
        // The thread may have ended meanwhile.
        let listed = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(listed.split_whitespace().map(str::to_owned));
    }
    children
}

#[test]
fn the_operator_creates_cancels_and_deletes_through_a_crash() {
    // A deployed server would remove the leases of this one's jobs, as they have the same ids as its own.
    let _turn = await_turn();
    let site = Site::empty(Parts::Real, "netris", |_, _| {});
    let mut server = Served::start(&site.folder, &[]);
    let create = "osac-create-hosted-cluster";
    let delete = "osac-delete-hosted-cluster";
    let order = site.order();
    let lease =
        || site.hub.get(&format!("/apis/coordination.k8s.io/v1/namespaces/osac/leases/cluster-{}-lock", site.cluster));
    assert_eq!(server.get("job_templates/?name=osac-create-nothing")["count"], 0);
    assert_eq!(server.get("workflow_job_templates/?name=osac-create-nothing")["results"], json!([]));
    assert_eq!([server.call("POST", "job_templates/7/launch/", json!({})).status, server.cancel(7)], [404, 404]);

    let canceled = site.hang_at("GET /api/v2/server-cluster/", || server.launch(create, &order));
    assert_eq!(lease()["metadata"]["labels"]["osac.openshift.io/aap-job-id"], format!("job-{canceled}"));
    assert_eq!(server.get(&format!("jobs/{canceled}/cancel/")), json!({"can_cancel": true}));
    assert_eq!(server.cancel(canceled), 202);
    server.ends(canceled, "canceled");
    assert_eq!(lease(), Value::Null);
    assert_eq!(server.cancel(canceled), 405);
    assert_eq!(children_of(&server).len(), 0);

    // Its process is in the middle of a write, and so will not stop by itself.
    let interrupted = site.hang_at("POST /api/v2/nat", || server.launch(create, &order));
    let template = server.template(create);
    let queued = server.launch(create, &order);
    let process = children_of(&server).pop().unwrap();
    server.restart();
    assert!(server.ends(interrupted, "error")["result_traceback"].as_str().unwrap().contains("the server stopped"));
    assert!(std::fs::read_to_string(format!("/proc/{process}/stat")).ok().is_none_or(|stat| stat.contains(") Z ")));
    server.ends(queued, "error");
    assert_eq!(server.template(create), template);
    assert_eq!(server.job(canceled)["status"], "canceled");

    let made = server.launch(create, &order);
    let duplicate = server.launch(create, &order);
    assert!(made > queued);
    assert_eq!(server.ends(made, "successful")["artifacts"]["ready_nodes"], 2);
    assert!(server.ends(duplicate, "successful")["started"].as_str() >= server.job(made)["finished"].as_str());
    assert!(server.stdout(duplicate).contains("changed=0"));
    assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.101.28"]));

    let plan = server.launch_step(&site, "-cluster", "check").unwrap();
    server.ends(plan, "successful");
    assert!(server.stdout(plan).contains("- NAT rule"));
    assert_eq!(site.rules().len(), 4);
    server.ends(server.launch(delete, &site.order()), "successful");
    assert_eq!(site.rules().len(), 0);
    assert_eq!(site.claims().len(), 0);
    assert!(!stored_by_server(&site.folder).contains(PULL_SECRET));
    assert!(!server.get("jobs/").to_string().contains(PULL_SECRET));
}

/// The operator of contract A takes an ExternalIP to Ready only once its status has an address, which it can find by
/// itself only on MetalLB.
#[test]
fn an_external_ip_on_netris_gets_its_address_where_the_first_operator_reads_it() {
    let site = Site::empty(Parts::Real, "netris", |_, _| {});
    install(&site, &json!({"executor": "local"}));
    become_account(&site, "job");
    site.run_all(&["external_ip_pool"]);
    let path = site.resource_path("external_ip");
    site.hub.patch(&format!("{path}/status"), json!({"status": {"phase": "Progressing", "state": "Pending"}}));
    let server = Served::start(&site.folder, &[]);
    let run = |job_type: &str| {
        let id = server.launch_step(&site, "external_ip", job_type).unwrap();
        server.ends(id, "successful");
        server.stdout(id)
    };

    assert!(run("check").contains("status.address"));
    assert_eq!(site.hub.get(&path)["status"]["address"], Value::Null);
    run("run");
    assert_eq!(
        site.hub.get(&path)["status"],
        json!({"phase": "Progressing", "state": "Pending", "address": "192.0.2.1"})
    );
    assert!(run("run").contains("changed=0"));
}
