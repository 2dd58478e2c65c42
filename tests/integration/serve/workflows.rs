//! Workflows: their edges, what they pass on, and how they end.

use serde_json::{Value, json};

use super::project::project;
use crate::support::Folder;
use crate::support::chart::{Deployed, await_turn};
use crate::support::operator::{Served, stored_by_server};
use crate::support::site::{Parts, Site};

const STEP: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "got {{ first | default('-') }} {{ rank | default('-') }}"}
    - set_stats: {data: "{{ leaves | default({'nothing': 0}) }}"}
    - {fail: {msg: it broke}, when: breaks is defined}
"#;

const LEAVE_A_SECRET: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - set_stats: {data: {harmless_name: "{{ admin_password | reverse }}"}}
"#;

const USE_THE_SECRET: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "it is {{ harmless_name }}"}
    - copy: {dest: received, content: "{{ harmless_name }} {{ admin_password }}"}
"#;

fn serve(folder: &Folder, workflows: Value) -> Served {
    folder.write("project/step.yml", STEP);
    let settings = folder.write("settings.yml", json!({"workflows": workflows}).to_string());
    Served::start(folder, &["--project", "project", "--settings", &settings])
}

/// Each node's name, and the status of its job or `-` if it will never have one.
fn outcomes(server: &Served, run: u64) -> String {
    let nodes = server.get(&format!("workflow_jobs/{run}/workflow_nodes/?order_by=identifier"));
    let outcome = |node: &Value| {
        let without_job = if node["do_not_run"] == true { "-" } else { "?" };
        let status = node["summary_fields"]["job"]["status"].as_str().unwrap_or(without_job);
        format!("{}={status}", node["identifier"].as_str().unwrap())
    };
    nodes["results"].as_array().unwrap().iter().map(outcome).collect::<Vec<_>>().join(" ")
}

#[test]
fn edges_choose_the_nodes_and_artifacts_reach_the_later_ones() {
    let leaves = json!({"leaves": {"first": "{{ 6 * 7 }}", "rank": "artifact"}});
    let nodes = json!([
        {"name": "f", "template": "step", "needs_all": true},
        {"name": "a", "template": "step", "extra_vars": leaves, "success": ["b"], "failure": ["c"]},
        {"name": "b", "template": "step", "extra_vars": {"breaks": 1},
         "success": ["f"], "failure": ["d"], "always": ["e"]},
        {"name": "c", "template": "step", "always": ["g"]},
        {"name": "d", "template": "step", "extra_vars": {"rank": "node"}, "success": ["e", "f"]},
        {"name": "e", "template": "step"},
        {"name": "g", "template": "step"},
    ]);
    let alone = json!([{"name": "only", "template": "step"}]);
    let folder = project();
    let server = serve(&folder, json!({"all": {"nodes": nodes}, "alone": {"nodes": alone}}));

    let run = server.launch_workflow("all", json!({}));
    assert_eq!(server.ends(run, "successful")["artifacts"]["rank"], "artifact");
    assert_eq!(outcomes(&server, run), "a=successful b=failed c=- d=successful e=successful f=- g=-");
    let [d, e] = ["d", "e"].map(|node| server.job_of_node(run, node));
    assert!(server.stdout(d).contains("got {{ 6 * 7 }} artifact"));
    assert!(server.job(e)["started"].as_str() >= server.job(d)["finished"].as_str());
    assert_eq!(server.job(e)["launch_type"], "workflow");
    assert_eq!(server.get(&format!("workflow_jobs/{run}/"))["type"], "workflow_job");
    assert_eq!(server.call("GET", &format!("workflow_jobs/{e}/"), Value::Null).status, 404);
    assert_eq!(server.get("jobs/")["count"], 4);

    // To the operator, success would mean that the resource is ready.
    let resource = json!({"kind": "ClusterOrder", "metadata": {"namespace": "a", "name": "b"}});
    let run = server.launch_workflow("all", json!({"rank": "launch", "osac_job_vars": {"resource": resource}}));
    let cause = server.ends(run, "failed")["result_traceback"].as_str().unwrap().to_owned();
    assert!(cause.starts_with("b (job ") && cause.contains("it broke (at "), "{cause}");
    assert!(server.stdout(server.job_of_node(run, "d")).contains(" launch"));

    server.ends(server.launch_workflow("alone", json!({"breaks": 1})), "failed");
    assert_eq!(server.call("POST", "workflow_job_templates/alone/launch/", json!({"job_type": "check"})).status, 400);
    assert_eq!(server.call("POST", "workflow_job_templates/7/launch/", json!({})).status, 404);
}

#[test]
fn a_workflow_goes_on_after_a_kill_with_its_secrets_and_stores_none_in_the_clear() {
    let folder = project();
    folder.write("project/leave.yml", LEAVE_A_SECRET);
    folder.write("project/use.yml", USE_THE_SECRET);
    let nodes = json!([
        {"name": "leave", "template": "leave", "success": ["wait"]},
        {"name": "wait", "template": "wait", "always": ["use"]},
        {"name": "use", "template": "use"},
    ]);
    let mut server = serve(&folder, json!({"chain": {"nodes": nodes}}));
    let run = server.launch_workflow("chain", json!({"word": "never", "admin_password": "hunter2-hunter2"}));
    server.await_output(server.job_of_node(run, "wait"), "said never");
    server.restart();

    server.ends(run, "successful");
    assert_eq!(outcomes(&server, run), "leave=successful use=successful wait=error");
    assert_eq!(folder.read("project/received"), "2retnuh-2retnuh hunter2-hunter2");
    assert!(server.stdout(server.job_of_node(run, "use")).contains("it is ********"));
    let seen = stored_by_server(&folder) + &server.get("unified_jobs/").to_string();
    assert!(!seen.contains("hunter2") && !seen.contains("2retnuh"));
    let store = rusqlite::Connection::open(folder.path("state/jobs.db")).unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM sealed", [], |row| row.get(0)), Ok(0));
}

#[test]
fn a_workflow_whose_variables_cannot_be_decrypted_launches_nothing_without_them() {
    let folder = project();
    let nodes =
        json!([{"name": "wait", "template": "wait", "always": ["later"]}, {"name": "later", "template": "step"}]);
    let mut server = serve(&folder, json!({"chain": {"nodes": nodes}}));
    let run = server.launch_workflow("chain", json!({"word": "never"}));
    server.await_output(server.job_of_node(run, "wait"), "said never");
    server.restart_after(|| {
        let store = rusqlite::Connection::open(folder.path("state/jobs.db")).unwrap();
        store.execute("UPDATE sealed SET text = replace(text, '33', '34')", []).unwrap();
    });
    assert!(server.ends(run, "error")["result_traceback"].as_str().unwrap().contains("an earlier token"));
    assert_eq!(outcomes(&server, run), "later=- wait=error");
}

#[test]
fn a_node_that_is_a_kubernetes_job_outlives_the_server_and_hands_over_through_its_log() {
    let _turn = await_turn();
    let mut site = Site::empty(Parts::Real, "netris", |_, _| {});
    let nodes = json!([
        {"name": "make", "template": "osac-create-hosted-cluster", "success": ["remove"]},
        {"name": "remove", "template": "osac-delete-hosted-cluster"},
    ]);
    let mut deployed = Deployed::start(&mut site, json!({"settings": {"workflows": {"both": {"nodes": nodes}}}}));
    let server = &mut deployed.server;
    let variables = json!({"netris_timeout": 3, "osac_job_vars": {"resource": site.order()}});
    let run = site.hang_at("GET /api/v2/nat", || server.launch_workflow("both", variables));
    server.restart();

    server.ends(run, "successful");
    assert_eq!(outcomes(server, run), "make=successful remove=successful");
    let handed = server.job(server.job_of_node(run, "remove"))["extra_vars"].as_str().unwrap().to_owned();
    let handed: Value = serde_json::from_str(&handed).unwrap();
    assert_eq!(handed["ready_nodes"], 2);
    assert_eq!(handed["admin_kubeconfig"], "********");
    assert_eq!(site.rules().len(), 0);
}

#[test]
fn a_cancel_stops_the_running_node_and_launches_no_other() {
    let nodes =
        json!([{"name": "wait", "template": "wait", "always": ["later"]}, {"name": "later", "template": "step"}]);
    let folder = project();
    let server = serve(&folder, json!({"single": {"nodes": nodes, "simultaneous": false}}));
    let [first, second, third] =
        ["never", ".", "."].map(|word| server.launch_workflow("single", json!({"word": word})));
    server.await_output(server.job_of_node(first, "wait"), "said never");
    assert_eq!(server.job(second)["status"], "pending");

    assert_eq!(server.call("POST", &format!("workflow_jobs/{third}/cancel/"), Value::Null).status, 202);
    server.ends(third, "canceled");
    assert_eq!(server.cancel(first), 202);
    server.ends(first, "canceled");
    assert_eq!(server.cancel(first), 405);
    assert_eq!(outcomes(&server, first), "later=- wait=canceled");
    assert_eq!(outcomes(&server, third), "later=- wait=-");
    server.ends(second, "successful");
}

#[test]
fn a_wrong_workflow_in_the_settings_stops_the_server_and_says_why() {
    let mut folder = project();
    folder.set("RACKWRIGHT_TOKEN", "unused");
    let node = |name: &str, next: &str| json!({"name": name, "template": "wait", "success": [next]});
    for (nodes, words) in [
        (json!([node("a", "b"), node("b", "a")]), "has a circle among the nodes a, b"),
        (json!([node("a", "nowhere")]), "has an edge to nowhere"),
        (json!([node("a", "a"), node("a", "a")]), "has two nodes named a"),
        (json!([{"name": "a", "template": "waitt"}]), "needs the template waitt"),
    ] {
        let settings = folder.write("settings.yml", json!({"workflows": {"w": {"nodes": nodes}}}).to_string());
        folder.rackwright(&["serve", "--state-dir=state", "--project=project", "--settings", &settings]).says(words);
        assert!(!folder.path("state").exists());
    }
}

const POST_INSTALL: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - k8s: {kubeconfig: "{{ admin_kubeconfig }}", kind: Namespace, name: installed-afterwards}
"#;

const REPORT: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - lineinfile: {path: reports, create: true, line: "{{ workflow_name }} {{ workflow_status }}"}
"#;

#[test]
fn the_cluster_workflows_make_post_install_report_and_remove() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.folder.write("project/playbook_osac_create_hosted_cluster_post_install.yml", POST_INSTALL);
    site.folder.write("project/playbook_osac_report_hosted_cluster_status.yml", REPORT);
    let server = Served::start(&site.folder, &["--project", "project"]);
    let launch = |verb: &str, order: &Value| {
        let variables = json!({"osac_job_vars": {"resource": order}});
        server.launch_workflow(&format!("osac-{verb}-hosted-cluster-workflow"), variables)
    };
    let mut too_large = site.order();
    too_large["spec"]["nodeRequests"][0]["numberOfNodes"] = json!(9);
    let failed = server.ends(launch("create", &too_large), "failed");
    assert!(failed["result_traceback"].as_str().unwrap().contains("needs 9 more Agents"), "{failed:#}");

    assert_eq!(server.ends(launch("create", &site.order()), "successful")["artifacts"]["ready_nodes"], 2);
    assert!(site.guest().get("/api/v1/namespaces/installed-afterwards").is_object());
    assert!(!stored_by_server(&site.folder).contains(&site.guest().token));

    server.ends(launch("delete", &site.order()), "successful");
    assert_eq!(site.rules().len(), 0);
    let reports = "create-hosted-cluster failed\ncreate-hosted-cluster succeeded\ndelete-hosted-cluster succeeded\n";
    assert_eq!(site.folder.read("project/reports"), reports);
}
