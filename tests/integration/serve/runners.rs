//! What runs a job, and with which variables and environment.

use serde_json::{Value, json};

use super::project::project;
use crate::support::operator::{Served, stored_by_server};
use crate::support::site::{Parts, Site};

#[test]
fn the_settings_choose_each_templates_runner_and_variables_stay_text() {
    let folder = project();
    let templates = json!({
        "osac-create-subnet": {"runner": "project", "environment": {"GREETING": "hello"}},
        "by-ansible": {
            "runner": "ansible",
            "playbook": "playbook_osac_create_subnet.yml",
            "environment": {"GREETING": "hello", "LC_ALL": "C.UTF-8"},
        },
    });
    let settings = folder.write("settings.yml", format!("\u{feff}version: 1\r\ntemplates: {templates}\r\n"));
    let server = Served::start(&folder, &["--project", "project", "--settings", &settings]);
    for template in ["osac-create-subnet", "by-ansible"] {
        let text = "{{ lookup('pipe', 'touch templated') }}";
        let variables = json!({"text": text, "other": ["é\u{1F600}\n\"", {"a": 1.5}, null]});
        let id = server.launch_with(template, json!({"extra_vars": variables}));
        server.ends(id, "successful");
        let output = server.stdout(id);
        assert!(output.contains(&format!("{text} {id} hello .")), "{output}");
        let id = server.launch_with(template, json!({"extra_vars": "text: a\nadmin_password: hunter2-hunter2"}));
        let cause = server.ends(id, "failed")["result_traceback"].as_str().unwrap().to_owned();
        assert_eq!(server.job(id)["job_explanation"], cause);
        assert!(cause.contains("fail"), "{cause}");
        assert!(cause.contains("no ********"), "{cause}");
        assert!(!cause.contains('\n'), "{cause}");
    }
    assert!(!folder.path("project/templated").exists());
    assert!(!stored_by_server(&folder).contains("hunter2"));
    assert_eq!(
        server.get("job_templates/?name=osac-delete-subnet")["results"][0]["playbook"],
        "rackwright.osac.subnet"
    );
}

#[test]
fn a_launch_that_no_built_in_role_covers_goes_to_the_projects_playbook() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let play = "- {hosts: localhost, gather_facts: false, tasks: [{debug: {msg: the project ran}}]}";
    for template in ["subnet", "security_group", "hosted_cluster"] {
        site.folder.write(&format!("project/playbook_osac_create_{template}.yml"), play);
    }
    site.run_all(&["virtual_network"]);
    let server = Served::start(&site.folder, &["--project", "project"]);
    let by_project = |template: &str, resource: &Value| {
        let id = server.launch(template, resource);
        server.ends(id, "successful");
        server.stdout(id).contains("the project ran")
    };
    let with_strategy = |role: &str, strategy: &str| {
        let mut resource = site.hub.get(&site.resource_path(role));
        resource["metadata"]["annotations"]["osac.openshift.io/implementation-strategy"] = json!(strategy);
        resource
    };
    assert!(!by_project("osac-create-subnet", &with_strategy("subnet", "netris")));
    assert!(by_project("osac-create-subnet", &with_strategy("subnet", "cudn_net")));
    assert!(by_project("osac-create-security-group", &with_strategy("security_group", "network_policy")));
    let mut order = site.order();
    let variables = json!({"network_steps_collection": "agentless_net.steps", "osac_job_vars": {"resource": order}});
    let id = server.launch_with("osac-create-hosted-cluster", json!({"extra_vars": variables}));
    server.ends(id, "successful");
    assert!(server.stdout(id).contains("the project ran"));
    order["spec"]["templateID"] = json!("osac.templates.ocp_virt");
    assert!(by_project("osac-create-hosted-cluster", &order));
}

#[test]
fn a_local_job_gets_only_its_groups_environment_and_leaves_no_lease() {
    let mut site = Site::new(Parts::Simulated);
    let tasks = r#"
        - k8s:
            definition:
              apiVersion: coordination.k8s.io/v1
              kind: Lease
              metadata: {namespace: osac, name: left, labels: {osac.openshift.io/aap-job-id: "job-{{ awx_job_id }}"}}
        - {command: env, register: out}
        - debug: {var: out.stdout}
    "#;
    site.folder.playbook(tasks);
    site.folder.set("POD_NAMESPACE", "osac");
    site.folder.set("RACKWRIGHT_GROUP_OWN_COLOUR", "plain-blue");
    site.folder.set("RACKWRIGHT_GROUP_OTHER_SHAPE", "plain-round");
    let settings =
        site.folder.write("settings", "groups: [{name: own, templates: ['pl*']}, {name: other, templates: ['*']}]");
    let server = Served::start(&site.folder, &["--project", ".", "--settings", &settings]);
    let id = server.launch_with("play", json!({}));
    server.ends(id, "successful");
    let output = server.stdout(id);
    assert!(output.contains("COLOUR=plain-blue"), "{output}");
    assert!(!output.contains("_COLOUR"), "{output}");
    assert!(!output.contains("plain-round"), "{output}");
    assert!(site.hub.list("/apis/coordination.k8s.io/v1/namespaces/osac/leases").is_empty());
}
