//! `limit` and tags at launch.

use serde_json::json;

use crate::support::Folder;
use crate::support::operator::Served;

const TAGGED: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - {debug: {msg: "red on {{ inventory_hostname }}."}, tags: [red, colour]}
    - {debug: {msg: "blue on {{ inventory_hostname }}."}, tags: [blue, colour]}
    - {debug: {msg: "plain on {{ inventory_hostname }}."}}
"#;

#[test]
fn a_launch_narrows_a_playbook_under_both_runners_and_never_a_built_in_role() {
    let folder = Folder::new();
    folder.write("project/tagged.yml", TAGGED);
    folder.write("project/hosts", "one ansible_connection=local\ntwo ansible_connection=local\n");
    let templates = json!({
        "tagged": {"inventory": "hosts"},
        "by-ansible": {"runner": "ansible", "playbook": "tagged.yml", "inventory": "hosts"},
    });
    let settings = json!({"templates": templates, "environment": {"LC_ALL": "C.UTF-8"}});
    let settings = folder.write("settings.yml", settings.to_string());
    let server = Served::start(&folder, &["--project", "project", "--settings", &settings]);
    for template in ["tagged", "by-ansible"] {
        let id = server.launch_with(template, json!({"limit": " two ", "job_tags": "colour", "skip_tags": "red"}));
        assert_eq!(server.ends(id, "successful")["limit"], "two");
        let output = server.stdout(id);
        assert_eq!(output.matches(" on ").count(), 1, "{output}");
        assert!(output.contains("blue on two."), "{output}");
    }
    let as_flag = server.ends(server.launch_with("tagged", json!({"limit": "--list-hosts"})), "failed");
    assert!(as_flag["result_traceback"].as_str().unwrap().contains("leaves no host"), "{as_flag:#}");

    for body in [json!({"limit": "one,@hosts"}), json!({"limit": ["one"]}), json!({"inventory": 3})] {
        assert_eq!(server.try_launch("tagged", body).status, 400);
    }
    let refused = server.try_launch("osac-delete-subnet", json!({"job_tags": "none-has-this"}));
    assert!(refused.status == 400 && refused.text.contains("built-in role"), "{refused:?}");
}
