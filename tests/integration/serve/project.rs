//! Playbooks for the server to run.

use serde_json::{Value, json};

use crate::support::Folder;

const WAIT: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "said {{ word }}"}
    - wait_for: {path: "{{ word }}", sleep: 0.1}
    - debug: {msg: the end}
"#;

const CREATE_SUBNET: &str = r#"
- hosts: localhost
  gather_facts: false
  tasks:
    - debug:
        msg: "{{ text }} {{ awx_job_id }} {{ lookup('env', 'GREETING') }} {{ lookup('env', 'RACKWRIGHT_TOKEN') }}."
    - {fail: {msg: "no {{ admin_password }}"}, when: admin_password is defined}
"#;

/// A project whose playbook `wait` says a word, and ends when the file of that name exists.
pub fn project() -> Folder {
    let folder = Folder::new();
    folder.write("project/wait.yml", WAIT);
    folder.write("project/playbook_osac_create_subnet.yml", CREATE_SUBNET);
    folder
}

/// A launch of `wait`, as a job on the Subnet of this name.
pub fn wait_for(word: &str, subnet: &str) -> Value {
    let resource = json!({"kind": "Subnet", "metadata": {"namespace": "a", "name": subnet}});
    json!({"extra_vars": {"word": word, "osac_job_vars": {"resource": resource}}})
}
