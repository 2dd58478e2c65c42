//! Organizations and labels, as OSAC's task engine and the `awx` command use them.

use serde_json::{Value, json};

use super::project::{project, wait_for};
use crate::support::operator::{Served, TOKEN};
use crate::support::process::program;
use crate::support::{BINARY, Ran};

const ATTEMPT: &str = "osac-create_subnet-fabric-0199a1b2-1";

#[test]
fn a_launch_whose_reply_was_lost_is_found_by_its_label_after_a_crash() {
    let folder = project();
    let mut server = Served::start(&folder, &["--project", "project"]);
    let label = server.ensure_label("osac", ATTEMPT);
    assert_eq!(server.labelled(ATTEMPT), [0; 0]);
    let launch = |server: &Served, word: &str, labels: &[u64]| {
        let mut body = wait_for(word, "one");
        body["labels"] = json!(labels);
        let launched = server.call("POST", "job_templates/wait/launch/", body).json();
        assert_eq!(launched["ignored_fields"], json!({}));
        launched["id"].as_u64().unwrap()
    };
    let running = launch(&server, "never", &[]);
    server.await_output(running, "said");
    let lost = launch(&server, "go", &[label, label]);
    let duplicate = launch(&server, "go", &[label]);
    let other = launch(&server, "go", &[server.ensure_label("osac", &format!("{ATTEMPT}0"))]);

    server.restart();
    assert_eq!(server.ensure_label("osac", ATTEMPT), label);
    assert_eq!(server.labelled(ATTEMPT), [lost, duplicate]);
    assert_eq!(server.cancel(duplicate), 202);
    folder.write("project/go", "");
    let summary = json!({"count": 1, "results": [{"id": label, "name": ATTEMPT}]});
    assert_eq!(server.ends(lost, "successful")["summary_fields"]["labels"], summary);
    server.ends(other, "successful");
    assert_eq!(
        server.get(&format!("jobs/{lost}/labels/"))["results"],
        json!([server.get(&format!("labels/{label}/"))])
    );
    let filters = [format!("labels={label}"), format!("labels__id={label}"), "labels__name__icontains=FABRIC".into()];
    assert_eq!(filters.map(|filter| server.get(&format!("jobs/?{filter}"))["count"].clone()), [2, 2, 3]);
    let first_page = server.get(&format!("jobs/?labels__name={ATTEMPT}&order_by=id&page=1&page_size=1"));
    let next = first_page["next"].as_str().unwrap().trim_start_matches("/api/controller/v2/");
    assert_eq!(server.get(next)["results"][0]["id"], duplicate);

    drop(server);
    let server = Served::start(&folder, &["--project", "project", "--retention-days", "0.000000001"]);
    assert_eq!(server.get("labels/")["count"], 0);
    assert!(server.ensure_label("osac", ATTEMPT) > label + 1);
}

#[test]
fn a_label_is_any_text_and_unique_in_its_organization() {
    let folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    for name in ["true", "1", "a&b=c+d %41", "' OR 1=1 --", "é", &"n".repeat(512)] {
        let labels = ["osac", "Default"].map(|organization| server.ensure_label(organization, name));
        assert_ne!(labels[0], labels[1]);
        assert_eq!(server.ensure_label("osac", name), labels[0]);
        let id = server.launch_with("wait", json!({"extra_vars": {"word": "."}, "labels": labels}));
        assert_eq!(server.labelled(name), [id]);
    }
}

#[test]
fn a_wrong_label_is_refused_by_its_field_and_starts_no_job() {
    let folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    let label = server.ensure_label("Default", "taken");
    let refusal = |path: &str, body: Value| {
        let reply = server.call("POST", path, body);
        assert_eq!(reply.status, 400, "{reply:?}");
        reply.text
    };
    let labels = [
        ("__all__", json!({"name": "taken", "organization": 1})),
        ("name", json!({"organization": 1})),
        ("name", json!({"name": " ", "organization": 1})),
        ("name", json!({"name": "n".repeat(513), "organization": 1})),
        ("organization", json!({"name": "new"})),
        ("organization", json!({"name": "new", "organization": 99})),
        ("organization", json!({"name": "new", "organization": "Default"})),
    ];
    for (field, body) in labels {
        assert!(refusal("labels/", body).starts_with(&format!("{{\"{field}\"")), "{field}");
    }
    for labels in [json!([label, 99]), json!(["taken"]), json!([true]), json!(label), json!(vec![label; 101])] {
        assert!(refusal("job_templates/wait/launch/", json!({"labels": labels})).starts_with("{\"labels\""));
    }
    assert!(refusal("job_templates/wait/launch/", json!({"credentials": [3]})).starts_with("{\"credentials\""));
    assert_eq!(server.call("GET", "jobs/?labels__colour=red", Value::Null).status, 400);
    assert_eq!(server.get("labels/")["count"], 1);
    assert_eq!(server.get("jobs/")["count"], 0);
}

#[test]
fn the_settings_name_the_organizations() {
    let folder = project();
    let id_with = |settings: &str, name: &str| {
        let server = Served::start(&folder, &["--settings", &folder.write("settings.yml", settings)]);
        server.get(&format!("organizations/?name={name}"))["results"][0]["id"].as_u64()
    };
    assert_eq!(id_with("prefix: east", "east"), Some(3));
    assert_eq!(id_with("organizations: {Network Team: 14}", "Network+Team"), Some(14));
    assert_eq!(id_with("organizations: {Network Team: 14}", "osac"), None);
    let settings = folder.write("settings.yml", "organizations: {a: 1, b: 1}");
    let mut serve = folder.command(BINARY, &["serve", "--state-dir", "state", "--settings", &settings]);
    Ran::of(serve.env("RACKWRIGHT_TOKEN", TOKEN)).exits(1).says("the organizations a and b have the same id");
}

#[test]
fn the_awx_command_makes_a_label_and_launches_with_it() {
    let mut folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    folder.set("CONTROLLER_HOST", &server.url);
    folder.set("CONTROLLER_OAUTH_TOKEN", TOKEN);
    folder.set("CONTROLLER_COLOR", "false");
    let awx = |words: &[&str]| Ran::of(&mut folder.command(program("awx"), words)).succeeds().json();
    let label = awx(&["labels", "create", "--name", "night", "--organization", "osac"])["id"].to_string();
    let job = awx(&["job_templates", "launch", "wait", "--extra_vars", "{\"word\": \".\"}", "--labels", &label]);
    assert_eq!(json!(server.labelled("night")), json!([job["id"]]));
}
