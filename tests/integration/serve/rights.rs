//! Who may call which route.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::project::project;
use super::users::{LAUNCHER, REVIEWER, VIEWER, WITHOUT_RIGHTS, start_with_users};
use crate::support::chart::{become_account, install};
use crate::support::operator::{Served, TOKEN, stored_by_server};
use crate::support::site::{Parts, Site};
use crate::support::{self, http};

const OPEN: &str = "/healthz /readyz /metrics /api /api/controller /api/v2/ /api/v2/ping";
const TO_LAUNCH: &str = "/audit /jobs/{id}/cancel /jobs/{id}/relaunch /api/v2/labels /api/v2/jobs/{id}/cancel \
                         /api/v2/jobs/{id}/relaunch /api/v2/workflow_jobs/{id}/cancel \
                         /api/v2/workflow_jobs/{id}/relaunch /api/v2/job_templates/{id}/launch \
                         /api/v2/workflow_job_templates/{id}/launch";
const TO_APPROVE: &str = "/jobs/{id}/approve /jobs/{id}/deny /api/v2/jobs/{id}/approve /api/v2/jobs/{id}/deny";

/// Read from the server's source, so that a new route cannot be left out. Each with whether it takes a POST.
fn all_routes() -> BTreeSet<(String, bool)> {
    let mut routes = BTreeSet::new();
    for (file, base) in [("site", ""), ("awx", "/api/v2")] {
        let source = std::fs::read_to_string(support::project(&format!("crates/server/src/api/{file}.rs"))).unwrap();
        for definition in source.split(".route(\"").skip(1) {
            let (path, handlers) = definition.lines().next().unwrap().split_once('"').unwrap();
            routes.insert((format!("{base}{path}"), handlers.contains(".post(")));
        }
    }
    routes
}

#[test]
fn every_route_answers_to_exactly_its_right() {
    let folder = project();
    let server = start_with_users(&folder, json!({}), &["--project", "project"]);
    let users = [
        ("stranger", "wrong-token-test-only"),
        ("idle", WITHOUT_RIGHTS),
        ("viewer", VIEWER),
        ("launcher", LAUNCHER),
        ("reviewer", REVIEWER),
        ("shared", TOKEN),
    ];
    let admitted = |method: &str, path: &str| {
        let url = format!("{}{}", server.url, path.replace("{id}", "1"));
        let is_admitted = |token: &str| {
            let headers = [("authorization", &*format!("Bearer {token}")), ("x-requested-with", "a test")];
            let status = http::send(method, &url, &headers, String::new()).status;
            assert!((200..500).contains(&status), "{method} {path}: {status}");
            ![401, 403].contains(&status)
        };
        users.iter().filter(|(_, token)| is_admitted(token)).map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
    };
    let routes = all_routes();
    assert!(routes.len() > 50, "{routes:#?}");
    for (path, takes_post) in routes {
        let is_among = |list: &str| list.split_whitespace().any(|own| own == path);
        let viewers = "viewer launcher reviewer shared";
        let readers = if is_among(OPEN) { format!("stranger idle {viewers}") } else { viewers.to_owned() };
        let writers = match path.as_str() {
            _ if !takes_post => None,
            _ if is_among(TO_LAUNCH) => Some("launcher shared"),
            _ if is_among(TO_APPROVE) => Some("reviewer"),
            "/trace" => Some(viewers),
            _ => panic!("say who may POST {path}"),
        };
        for path in BTreeSet::from([path.replace("/api/v2", "/api/controller/v2"), path.clone()]) {
            assert_eq!(admitted("GET", &path), readers, "GET {path}");
            if let Some(writers) = writers {
                assert_eq!(admitted("POST", &path), writers, "POST {path}");
            }
        }
    }

    let from_another_site = [("authorization", &*format!("Bearer {REVIEWER}"))];
    let approve = format!("{}/jobs/1/approve", server.url);
    assert_eq!(http::send("POST", &approve, &from_another_site, String::new()).status, 403);
}

#[test]
fn a_job_names_its_users_and_a_token_that_leaves_the_file_stops_working() {
    let folder = project();
    let server = start_with_users(&folder, json!({}), &["--project", "project"]);
    let post = |path: &str, body: Value| server.call_as(LAUNCHER, "POST", path, body);
    let launched = post("job_templates/wait/launch/", json!({"extra_vars": {"word": "later"}}));
    let id = launched.json()["id"].as_u64().unwrap();
    server.await_output(id, "said later");
    assert_eq!(post(&format!("jobs/{id}/cancel/"), Value::Null).status, 202);
    let job = server.ends(id, "canceled");
    assert_eq!([&job["launched_by"]["name"], &job["canceled_by"]], ["launcher"; 2]);

    folder.write("project/later", "");
    let again = server.call("POST", &format!("jobs/{id}/relaunch/"), Value::Null).json()["id"].as_u64().unwrap();
    assert_eq!(server.ends(again, "successful")["launched_by"]["name"], "the shared token");
    assert!(server.stdout(again).contains("said later"));

    let kept = format!("\u{feff}users:\r\n- {{name: ' viewer ', token: '{VIEWER} ', rights: [view]}}\r\n");
    folder.write("users.yml", kept);
    assert_eq!(server.call_as(LAUNCHER, "GET", "me/", Value::Null).status, 401);
    assert_eq!(server.call_as(VIEWER, "GET", "me/", Value::Null).json()["results"][0]["username"], "viewer");
    folder.write("users.yml", format!("users: {VIEWER}"));
    assert_eq!(server.call_as(VIEWER, "GET", "me/", Value::Null).status, 503);
    assert_eq!(server.get("jobs/")["count"], 2);
    assert!(!stored_by_server(&folder).contains(VIEWER));
}

#[test]
fn kubernetes_says_who_a_token_is_and_the_charts_roles_what_they_may_do() {
    let mut site = Site::new(Parts::Real);
    install(&site, &json!({"settings": {"users": {"kubernetes": true}}}));
    let token_with = |role: &str| {
        let name = format!("{}-a-{role}", site.cluster);
        let metadata = json!({"namespace": "osac", "name": name});
        site.hub.put(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        site.hub.put(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": {"kind": "Role", "name": format!("{}-{role}", site.cluster)},
            "subjects": [{"kind": "ServiceAccount", "name": name}],
        }));
        let path = format!("/api/v1/namespaces/osac/serviceaccounts/{name}/token");
        site.hub.send("POST", &path, &json!({"spec": {}})).json()["status"]["token"].as_str().unwrap().to_owned()
    };
    let tokens = ["viewer", "launcher", "reviewer", "unknown"].map(token_with);
    become_account(&site, "server");
    site.folder.set("POD_NAMESPACE", "osac");
    let settings = site.folder.write("settings.yml", "users: {kubernetes: true}");
    let server = Served::start(&site.folder, &["--settings", &settings]);

    let me = |token: &str| server.call_as(token, "GET", "me/", Value::Null);
    let rights: Value = tokens[..3].iter().map(|token| me(token).json()["results"][0]["rights"].clone()).collect();
    assert_eq!(rights, json!([["view"], ["view", "launch"], ["view", "approve"]]));
    let name = format!("system:serviceaccount:osac:{}-a-reviewer", site.cluster);
    assert_eq!(me(&tokens[2]).json()["results"][0]["username"], name);
    assert_eq!([me(&tokens[3]).status, me("wrong-token-test-only").status], [403, 401]);
    assert!(!stored_by_server(&site.folder).contains(&tokens[2]));
}
