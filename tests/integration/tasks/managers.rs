//! A network manager of someone else's, as a collection in the project.

use serde_json::{Value, json};

use super::with;
use crate::support::Folder;
use crate::support::operator::{Served, stored_by_server};
use crate::support::tasks::NETWORK;

const TASKS: &str = "project/collections/ansible_collections/tiny/files/roles/fabric/tasks";

/// Its fabric is a folder, with a file for each network.
const CREATE: &str = r#"
- name: Write the network
  ansible.builtin.copy:
    dest: "{{ lookup('env', 'TINY_FABRIC') }}/{{ osac_job_vars.resource.id }}"
    content: "{{ osac_job_vars.resource.spec.ipv4Cidr }}"
- ansible.builtin.set_stats:
    data: {osac_result: {backend_id: "7"}, token: planted-test-only}
- ansible.builtin.set_stats:
    data: {osac_result: {l3_vni: "{{ '4100' | int }}"}}
  no_log: true
- ansible.builtin.set_stats: {per_host: true, data: {of_the_host: 1}}
"#;

const DELETE: &str = r#"
- ansible.builtin.file: {path: "{{ lookup('env', 'TINY_FABRIC') }}/{{ osac_job_vars.resource.id }}", state: absent}
"#;

const BUSY: &str = r#"
- block:
    - ansible.builtin.fail: {msg: busy}
  rescue:
    - ansible.builtin.set_stats: {aggregate: false, data: {osac_error: {message: Try later, retryable: true}}}
    - ansible.builtin.fail: {msg: Try later}
"#;

const GENERIC_PLAYBOOK: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - include_role: {name: "{{ osac_job_vars.manager.ansible_role }}", tasks_from: "{{ osac_job_vars.task }}"}
"#;

fn project() -> Folder {
    let mut folder = Folder::new();
    folder.write(&format!("{TASKS}/create_virtual_network.yaml"), CREATE);
    folder.write(&format!("{TASKS}/delete_virtual_network.yml"), DELETE);
    folder.write(&format!("{TASKS}/create_subnet.yaml"), BUSY);
    folder.write(&format!("{TASKS}/create_nat_gateway.yaml"), "- ansible.builtin.fail: {msg: this fabric has no NAT}");
    folder.write("fabric/README", "");
    folder.set("TINY_FABRIC", folder.path("fabric").display());
    folder
}

fn input(task: &str) -> Value {
    json!({
        "task": task,
        "manager": {"name": "tiny", "type": "fabric", "ansible_role": "tiny.files.fabric"},
        "resource": {"kind": "VirtualNetwork", "id": NETWORK, "spec": {"ipv4Cidr": "{{ 10.7 }}"}},
    })
}

fn assert_hands_back_artifacts(folder: &Folder, server: &Served) {
    let artifacts = &server.ends(server.launch_task(&input("create_virtual_network")), "successful")["artifacts"];
    assert_eq!(*artifacts, json!({"osac_result": {"backend_id": "7", "l3_vni": 4100}, "token": "********"}));
    assert_eq!(folder.read(&format!("fabric/{NETWORK}")), "{{ 10.7 }}");
    assert_eq!(server.error_of(&input("create_subnet")), ("Try later".to_owned(), true));
    assert!(!stored_by_server(folder).contains("planted-test-only"));
}

#[test]
fn another_manager_runs_from_the_project_with_a_plan_and_its_artifacts() {
    let folder = project();
    let server = Served::start(&folder, &["--project", "project"]);
    let network = folder.path(&format!("fabric/{NETWORK}"));
    let planned = server.launch_task_as("check", &input("create_virtual_network"));
    server.ends(planned, "successful");
    assert!(server.stdout(planned).contains(&format!("+ file {}", network.display())), "{}", server.stdout(planned));
    assert!(!network.exists());

    assert_hands_back_artifacts(&folder, &server);
    assert_eq!(server.result_of(&input("delete_virtual_network")), Value::Null);
    assert!(!network.exists());

    let (message, is_retryable) = server.error_of(&input("create_nat_gateway"));
    assert!(message.contains("this fabric has no NAT") && !is_retryable, "{message}");
    // A new image can bring what is missing.
    let of_the_hub = json!({"name": "other", "type": "kubernetes", "ansible_role": "tiny.files.other"});
    let missing = [
        (input("create_external_ip"), "tasks/create_external_ip"),
        (with(input("create_subnet"), "/manager", of_the_hub), "tiny.files.other"),
    ];
    for (input, words) in missing {
        let (message, is_retryable) = server.error_of(&input);
        assert!(message.contains(words) && is_retryable, "{message}");
    }
}

#[test]
fn a_real_ansible_can_run_it_and_hands_back_the_same() {
    let mut folder = project();
    folder.set("LC_ALL", "C.UTF-8");
    folder.write("project/playbook_osac_network_task.yml", GENERIC_PLAYBOOK);
    let templates =
        json!({"osac-create-virtual-network": {"fallback": "ansible"}, "osac-create-subnet": {"runner": "ansible"}});
    let settings = folder.write("settings.yml", json!({"templates": templates}).to_string());
    let server = Served::start(&folder, &["--project", "project", "--settings", &settings]);
    assert_hands_back_artifacts(&folder, &server);
    for task in ["create_virtual_network", "create_subnet"] {
        let output = server.stdout(server.labelled(&format!("osac-{task}-fabric-1"))[0]);
        assert!(output.contains("CUSTOM STATS"), "{output}");
    }
}
