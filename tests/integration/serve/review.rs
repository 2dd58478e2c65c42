//! Jobs that wait for a reviewer.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::users::{REVIEWER, decide, start_with_users};
use crate::support::chart::{Deployed, await_turn};
use crate::support::operator::{Served, stored_by_server};
use crate::support::process::wait_until;
use crate::support::site::{Parts, Site};
use crate::support::{Folder, http};

const PULL_SECRET: &str = "bGFiOm9ubHktcHVsbC1zZWNyZXQ";

/// Each as `action kind name`.
fn planned(server: &Served, id: u64) -> Vec<String> {
    let plan = server.get(&format!("jobs/{id}/plan/"));
    let told = |change: &Value| format!("{} {} {}", change["action"], change["kind"], change["name"]).replace('"', "");
    plan["changes"].as_array().unwrap().iter().map(told).collect()
}

#[test]
fn a_clusters_delete_waits_for_a_named_reviewer_survives_a_kill_and_does_its_plan() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["cluster"]);
    let twin = Site::empty(Parts::Simulated, "netris", |_, _| {});
    twin.run_all(&["cluster", "external_ip_pool", "-cluster"]);
    let settings = json!({"templates": {"osac-delete-hosted-cluster": {"approval": "destructive"}}});
    let mut server = start_with_users(&site.folder, settings, &[]);

    let mut id = 0;
    let writes = site.writes_during(|| {
        id = server.launch_step(&site, "-cluster", "run").unwrap();
        let reason = server.awaits_review(id)["approval"]["reason"].to_string();
        assert!(reason.contains("deletes the"), "{reason}");
        server.restart();
        server.awaits_review(id);
    });
    let real_writes: Vec<_> = writes.iter().filter(|write| !write.contains("dryRun=All")).collect();
    assert_eq!(real_writes, [""; 0], "it takes no lease either");
    assert!(!stored_by_server(&site.folder).contains(PULL_SECRET));
    assert_eq!(server.get("jobs/?approval=waiting")["count"], 1);
    assert!(server.metrics().contains("rackwright_jobs_awaiting_review 1"));
    server.ends(server.launch_step(&site, "external_ip_pool", "run").unwrap(), "successful");

    let plan = planned(&server, id);
    assert_eq!(plan.iter().filter(|change| change.starts_with("delete NAT rule")).count(), 4, "{plan:#?}");
    assert_eq!(server.call("POST", &format!("jobs/{id}/approve/"), Value::Null).status, 403);
    assert_eq!(decide(&server, id, "approve", json!({"comment": "as agreed"})), 204);
    let job = server.ends(id, "successful");
    assert_eq!(job["approved_by"], "reviewer");
    assert_eq!(job["launched_by"]["name"], "the shared token");
    assert_eq!(job["approval"]["comment"], "as agreed");
    assert_eq!(server.stdout(id).matches("planning, for review").count(), 1);
    assert_eq!(site.state()["netris"], twin.state()["netris"]);
    assert_eq!(site.claims(), twin.claims());
    assert_eq!(decide(&server, id, "deny", Value::Null), 409);
}

#[test]
fn destructive_passes_what_only_adds_and_no_empty_plan_waits() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let templates = json!({
        "osac-create-virtual-network": {"approval": "always"},
        "osac-create-subnet": {"approval": "destructive"},
        "osac-create-security-group": {"approval": "destructive"},
    });
    let server = start_with_users(&site.folder, json!({"templates": templates}), &[]);
    let launch = |step: &str| server.launch_step(&site, step, "run").unwrap();

    let first = launch("virtual_network");
    server.awaits_review(first);
    let behind_it = launch("virtual_network");
    assert_eq!(decide(&server, first, "approve", Value::Null), 204);
    server.ends(first, "successful");
    assert_eq!(server.ends(behind_it, "successful")["approval"]["state"], "passed");

    assert_eq!(server.ends(launch("subnet"), "successful")["approval"]["state"], "passed");
    let widening = launch("security_group");
    assert!(server.awaits_review(widening)["approval"]["reason"].to_string().contains("widens access"));
    assert_eq!(server.cancel(widening), 202);
    assert_eq!(server.ends(widening, "canceled")["canceled_by"], "the shared token");
    assert_eq!(site.names_in("netris", "acl").len(), 0);
}

#[test]
fn a_job_is_planned_and_run_as_two_kubernetes_jobs() {
    let _turn = await_turn();
    let mut site = Site::empty(Parts::Real, "netris", |_, _| {});
    let users = json!({"users": [{"name": "reviewer", "token": REVIEWER, "rights": ["approve"]}]});
    let settings = json!({
        "users": {"file": site.folder.write("users.yml", users.to_string())},
        "templates": {"osac-create-virtual-network": {"approval": "always"}},
    });
    let mut deployed = Deployed::start(&mut site, json!({"settings": settings}));
    let server = &mut deployed.server;
    let vpcs = site.names_in("netris", "vpc").len();

    let id = server.launch_step(&site, "virtual_network", "run").unwrap();
    server.awaits_review(id);
    server.restart();
    assert_eq!(site.names_in("netris", "vpc").len(), vpcs);
    assert_eq!(decide(server, id, "approve", Value::Null), 204);
    server.ends(id, "successful");
    assert_eq!(site.names_in("netris", "vpc").len(), vpcs + 1);
}

/// Its template `write` puts a word into the file `out`, and always needs approval.
fn writing_server(folder: &Folder, mut settings: Value) -> Served {
    let task = "copy: {dest: out, content: '{{ word }}'}";
    folder.write("project/write.yml", format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n  - {task}"));
    settings["templates"]["write"]["approval"] = json!("always");
    start_with_users(folder, settings, &["--project", "project"])
}

fn launch_write(server: &Served, word: &str) -> u64 {
    server.launch_with("write", json!({"extra_vars": {"word": word}}))
}

#[test]
fn a_job_whose_site_has_moved_plans_again_and_asks_again() {
    let folder = Folder::new();
    let server = writing_server(&folder, json!({}));
    folder.write("project/out", "old");
    let id = launch_write(&server, "new");
    let first = server.awaits_review(id)["approval"]["id"].clone();

    folder.write("project/out", "edited by hand");
    assert_eq!(decide(&server, id, "approve", json!({"approval": first})), 204);
    let second = server.awaits_review(id)["approval"]["id"].clone();
    assert_ne!(first, second);
    assert_eq!(folder.read("project/out"), "edited by hand");
    assert!(server.get(&format!("jobs/{id}/plan/")).to_string().contains("edited by hand"));

    assert_eq!(decide(&server, id, "approve", json!({"approval": first})), 409);
    assert_eq!(decide(&server, id, "approve", json!({"approval": second})), 204);
    server.ends(id, "successful");
    assert_eq!(folder.read("project/out"), "new");
}

/// Its URL, and the messages that it has taken. It fails at the first try.
fn start_receiver() -> (String, Arc<Mutex<Vec<Value>>>) {
    let messages = Arc::new(Mutex::new(Vec::new()));
    let tries = Arc::new(Mutex::new(0));
    let taken = messages.clone();
    let take = async move |body: String| {
        let mut tries = tries.lock().unwrap();
        *tries += 1;
        if *tries == 1 {
            return ::http::StatusCode::SERVICE_UNAVAILABLE;
        }
        taken.lock().unwrap().push(serde_json::from_str(&body).unwrap());
        ::http::StatusCode::OK
    };
    (format!("{}/hook/secret-part", http::serve(axum::Router::new().fallback(take))), messages)
}

#[test]
fn a_denial_stands_for_the_same_launch_and_the_webhook_hears_each_thing_once() {
    let folder = Folder::new();
    let (url, messages) = start_receiver();
    let mut server = writing_server(&folder, json!({"webhook": {"url": url, "page_url": "https://jobs.example.com/"}}));
    let denied = launch_write(&server, "a");
    server.awaits_review(denied);
    assert_eq!(decide(&server, denied, "deny", json!({"comment": "not today"})), 204);
    let job = server.ends(denied, "failed");
    assert_eq!(job["job_explanation"], "reviewer denied the plan. not today");
    assert_eq!(job["denied_by"], "reviewer");
    wait_until("the first message", || messages.lock().unwrap().len() == 1);

    server.restart();
    for _ in 0..3 {
        let cause = server.ends(launch_write(&server, "a"), "failed")["job_explanation"].clone();
        let cause = cause.to_string();
        assert!(cause.contains(&format!("reviewer denied the same plan in job {denied}.")), "{cause}");
        assert!(cause.contains("not today"), "{cause}");
    }
    let broken = [(); 3].map(|()| server.ends(server.launch_with("write", json!({})), "failed")["id"].clone());
    let other = launch_write(&server, "b");
    server.awaits_review(other);

    wait_until("the last message", || messages.lock().unwrap().last().unwrap()["job"] == other);
    let messages = messages.lock().unwrap().clone();
    let heard: Value = messages.iter().map(|message| json!([message["event"], message["job"]])).collect();
    assert_eq!(heard, json!([["waiting", denied], ["failed", broken[0]], ["waiting", other]]));
    assert_eq!(messages[0]["url"], format!("https://jobs.example.com/jobs/{denied}"));
    assert!(!stored_by_server(&folder).contains("secret-part"));
    assert!(!folder.path("project/out").exists());
}

#[test]
fn a_request_that_nobody_answers_expires() {
    let folder = Folder::new();
    let server = writing_server(&folder, json!({"approval_timeout": 1}));
    let id = launch_write(&server, "a");
    let job = server.ends(id, "failed");
    assert_eq!(job["approval"]["state"], "expired");
    assert_eq!(job["job_explanation"], "nobody approved the plan within 1s");
    assert_eq!(decide(&server, id, "approve", Value::Null), 409);
    assert!(!folder.path("project/out").exists());
}

#[test]
fn approval_is_refused_where_nobody_could_give_it() {
    let mut folder = Folder::new();
    folder.set("RACKWRIGHT_TOKEN", "test-only");
    let settings = folder.write("settings.yml", "templates: {osac-delete-subnet: {approval: always}}");
    folder.rackwright(&["serve", "--state-dir", "state", "--settings", &settings]).exits(1).says("users");
}

#[test]
fn the_servers_approval_covers_the_built_in_roles_and_an_undone_job_cannot_run_again() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let server = start_with_users(&site.folder, json!({"approval": "destructive"}), &[]);
    let launch = |step: &str| server.launch_step(&site, step, "run").unwrap();
    let again = |id: u64| server.call("POST", &format!("jobs/{id}/relaunch/"), Value::Null);
    server.ends(launch("virtual_network"), "successful");
    let removal = launch("-virtual_network");
    server.awaits_review(removal);
    assert_eq!(decide(&server, removal, "approve", Value::Null), 204);
    server.ends(removal, "successful");

    let made_anew = launch("virtual_network");
    server.ends(made_anew, "successful");
    assert_eq!(again(removal).status, 400);
    for _ in 0..2 {
        server.ends(again(made_anew).json()["id"].as_u64().unwrap(), "successful");
    }
}
