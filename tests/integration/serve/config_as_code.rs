//! What a project defines for AAP, as the server reads it.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::chart::await_turn;
use crate::support::operator::Served;
use crate::support::process::eventually;
use crate::support::site::{Parts, Site};

const COLLECTION: &str = "project/osac-aap/collections/ansible_collections/osac/config_as_code";

const SITE_VARIABLES: &str = r#"
aap_prefix: "{{ lookup('env', 'AAP_PREFIX', default='osac') }}"
is_importing: "{{ lookup('env', 'IMPORTING', default='false') | bool }}"
"#;

const DEFINITIONS: &str = r#"
controller_projects: [{name: "{{ aap_prefix }}"}]
controller_templates:
  - name: "{{ aap_prefix }}-publish-templates"
    playbook: osac-aap/deep/say.yml
    inventory: few
    instance_groups: ["{{ aap_prefix }}-publishing-ig"]
    extra_vars: {word: defined}
  - name: "{{ aap_prefix }}-say"
    playbook: osac-aap/deep/say.yml
    inventory: few
    limit: two
    instance_groups: ["{{ aap_prefix }}-bare-ig"]
    ask_variables_on_launch: true
    allow_simultaneous: true
  - {name: "{{ aap_prefix }}-delete-subnet", playbook: osac-aap/deep/say.yml, credentials: [switches]}
  - {name: "{{ aap_prefix }}-create-subnet", instance_groups: ["{{ aap_prefix }}-bare-ig"]}
  - {name: lost, playbook: osac-aap/lost.yml}
  - {name: foreign, playbook: osac-aap/deep/foreign.yml}
  - {name: withdrawn, playbook: osac-aap/deep/say.yml, state: absent}
controller_inventory_sources: [{name: files, inventory: few, source: scm, source_path: hosts}]
controller_instance_groups:
  - name: "{{ aap_prefix }}-publishing-ig"
    pod_spec_override: "{{ lookup('template', 'publishing.j2') }}"
  - {name: "{{ aap_prefix }}-bare-ig", max_concurrent_jobs: 2}
controller_workflows:
  - name: twice
    extra_vars: {word: again}
    workflow_nodes:
      - identifier: first
        unified_job_template: {name: "{{ aap_prefix }}-say", type: job_template}
        related: {success_nodes: [{identifier: second}]}
      - {identifier: second, unified_job_template: {name: "{{ aap_prefix }}-publish-templates"}}
  - {name: broken, simplified_workflow_nodes: [{identifier: only, unified_job_template: lost}]}
controller_schedules:
  - name: importing
    unified_job_template: twice
    rrule: DTSTART:20900101T000000Z RRULE:FREQ=HOURLY;INTERVAL=1
    enabled: "{{ is_importing }}"
  - name: sync
    unified_job_template: "{{ aap_prefix }}"
    rrule: DTSTART:20200101T000000Z RRULE:FREQ=HOURLY;INTERVAL=1
"#;

const POD: &str = "
metadata: {labels: {team: {{ aap_prefix }} }}
spec:
  serviceAccountName: publisher
  volumes: [{name: trust, configMap: {name: trust}}]
  containers:
    - name: worker
      image: not-ours
      args: [not, ours]
      envFrom: [{secretRef: {name: publishing}}]
      volumeMounts: [{name: trust, mountPath: /trust}]
";

const SAY: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: "{{ inventory_hostname }} says {{ word }} {{ lookup('env', 'COLOUR') }}."}
"#;

fn write_project(folder: &Folder) {
    folder.write(&format!("{COLLECTION}/playbooks/vars/config.yml"), SITE_VARIABLES);
    folder.write(&format!("{COLLECTION}/roles/aap/vars/controller.yml"), DEFINITIONS.replace('\n', "\r\n"));
    folder.write(&format!("{COLLECTION}/roles/aap/templates/publishing.j2"), POD);
    folder.write("project/osac-aap/deep/say.yml", SAY);
    folder.write("project/osac-aap/deep/foreign.yml", "- {hosts: localhost, tasks: [{acme.widgets.turn: {}}]}");
    folder.write("project/osac-aap/hosts", "one ansible_connection=local\ntwo ansible_connection=local\n");
}

#[test]
fn templates_workflows_and_schedules_come_from_the_project() {
    let mut folder = Folder::new();
    write_project(&folder);
    folder.set("RACKWRIGHT_GROUP_CONFIGASCODE_AAP_PREFIX", "site");
    folder.set("IMPORTING", "true");
    folder.set("RACKWRIGHT_GROUP_PUBLISHING_COLOUR", "blue");
    let server = Served::start(&folder, &["--project", "project"]);

    // As the installer's hook does it: with no body at all.
    let published = server.launch_with("site-publish-templates", Value::Null);
    server.ends(published, "successful");
    assert!(server.stdout(published).contains("one says defined blue."));
    let launched = server.try_launch("site-publish-templates", json!({"extra_vars": {"word": "mine"}})).json();
    assert_eq!(launched["ignored_fields"], json!({"extra_vars": null}));
    assert_eq!(launched["extra_vars"], "{}");
    for template in ["site-publish-templates", "site-say"] {
        assert_eq!(server.get(&format!("job_templates/{template}/"))["allow_simultaneous"], false);
    }
    assert_eq!(server.try_launch("site-say", json!({"limit": "one"})).status, 400);

    let run = server.launch_workflow("twice", json!({}));
    server.ends(run, "successful");
    let said = server.stdout(server.job_of_node(run, "first"));
    assert!(said.contains("two says again .") && !said.contains("one says"), "{said}");
    let schedules = server.get("schedules/");
    assert_eq!(schedules["count"], 1);
    assert_eq!(schedules["results"][0]["next_run"], "2090-01-01T00:00:00Z");

    for name in ["site-delete-subnet", "lost", "withdrawn"] {
        assert_eq!(server.get(&format!("job_templates/?name={name}"))["count"], 0);
    }
    let warning = "the template site-delete-subnet is not served: it sets `credentials`";
    assert!(folder.read("serve.log").contains(warning));
}

#[test]
fn a_job_has_the_pod_of_its_own_instance_group_and_nothing_of_another() {
    let _turn = await_turn();
    let site = Site::new(Parts::Real);
    write_project(&site.folder);
    let settings = json!({"kubernetes": {"namespace": site.registry, "container": {"image": "ours"}}});
    let settings = site.folder.write("settings.yml", settings.to_string());
    let server = Served::start(&site.folder, &["--project=project", "--executor=kubernetes", "--settings", &settings]);
    let pod_of = |template: &str, body: Value| {
        let id = server.launch_with(template, body);
        let path = format!("/apis/batch/v1/namespaces/{}/jobs/rackwright-job-{id}", site.registry);
        eventually("the Job", || site.hub.get(&path)["spec"].get("template").cloned())
    };

    let pod = pod_of("osac-publish-templates", json!({"limit": "$(POD_NAME)"}));
    let container = &pod["spec"]["containers"][0];
    assert_eq!(pod["metadata"]["labels"]["team"], "osac");
    assert_eq!(pod["spec"]["serviceAccountName"], "publisher");
    assert_eq!(pod["spec"]["containers"].as_array().unwrap().len(), 1);
    assert_eq!(container["image"], "ours");
    assert_eq!(container["envFrom"], json!([{"secretRef": {"name": "publishing"}}]));
    assert_eq!(container["volumeMounts"][0]["mountPath"], "/trust");
    assert!(container["args"].as_array().unwrap().contains(&json!("--limit=$$(POD_NAME)")), "{container:#}");

    let bare = pod_of("osac-say", json!({}));
    assert_eq!(bare["spec"]["serviceAccountName"], "default");
    assert_eq!(bare["spec"]["automountServiceAccountToken"], false);
    assert!(!bare.to_string().contains("publishing") && !bare.to_string().contains("/trust"), "{bare:#}");
}

#[test]
fn one_command_says_how_each_is_served_and_what_it_lacks() {
    let folder = Folder::new();
    write_project(&folder);
    let role = "project/osac-aap/collections/ansible_collections/osac/templates/roles/odd/tasks/create.yml";
    folder.write(role, "- acme.widgets.push: {}");
    let ran = folder.rackwright(&["templates", "--project", "project"]).exits(4);
    let rows: Vec<String> =
        ran.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for start in [
        "osac-create-subnet built in",
        "osac-say native bare",
        "foreign cannot run",
        "osac-delete-subnet not served",
        "osac.templates.odd cannot run",
        "osac-create-public-ip built in bare",
        "twice native",
        "broken not served",
        "importing off",
        "sync not needed",
    ] {
        assert!(rows.iter().any(|row| row.starts_with(start)), "{start}\n{}", ran.stdout);
    }
    ran.says("acme.widgets.turn").says("controller.yml:16").says("needs the template lost");

    folder.write(&format!("{COLLECTION}/playbooks/vars/config.yml"), "");
    folder.rackwright(&["templates", "--project", "project"]).exits(1).says("controller.yml:4").says("aap_prefix");
    let settings = folder.write("settings.yml", "config_as_code: {files: []}");
    std::fs::remove_file(folder.path(role)).unwrap();
    folder.rackwright(&["templates", "--project", "project", "--settings", &settings]).succeeds();
}
