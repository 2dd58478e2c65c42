//! What a plan shows.

use crate::support::{Folder, project};

#[test]
fn commands_are_listed_and_what_depends_on_them_may_run() {
    let folder = Folder::new();
    folder.write(
        "nested.yml",
        "- {hosts: localhost, gather_facts: false, tasks: [{copy: {content: '{{ word }}', dest: nested}}]}",
    );
    let tasks = r#"
        - {shell: touch ran; echo 1, changed_when: false, register: probe}
        - {command: echo forced, check_mode: false, register: forced}
        - set_fact: {found: "{{ probe.stdout | default('x') | int + 1 }}", piped: "{{ lookup('pipe', 'touch piped') }}"}
        - {copy: {content: "{{ forced.stdout }}", dest: maybe}, when: found == 2}
        - {fail: {msg: too many}, when: found > 2}
        - command: echo {{ found }}
        - {file: {path: "{{ item }}", state: touch}, loop: "{{ probe.stdout_lines }}"}
        - {wait_for: {path: never, timeout: 3600}}
        - command: ansible-playbook nested.yml -e word=inner
        - uri: {url: "http://127.0.0.1:1/hook", method: DELETE}
    "#;
    let playbook = folder.playbook(tasks);
    let ran = folder
        .rackwright(&["run", "--dry-run", playbook])
        .succeeds()
        .says("! command touch ran; echo 1")
        .says("! lookup touch piped")
        .says("content: forced");
    let ran = ran
        .says("may run: that waits on the command `touch ran; echo 1`")
        .says("a check that can fail with: too many")
        .says("written: echo {{ found }}");
    ran.says("These tasks really ran")
        .says("never (now: never is not there)")
        .says("content: inner")
        .says("! request DELETE")
        .says("INCOMPLETE plan");
    assert!(["ran", "piped", "maybe", "nested"].iter().all(|name| !folder.path(name).exists()));
    let plan = folder.rackwright(&["plan", playbook, "--format", "json"]).succeeds().json();
    let holes = plan["notes"].as_array().unwrap().iter().filter(|note| note["kind"] == "hole");
    assert_eq!(holes.map(|note| &note["origin"]["task"]).collect::<Vec<_>>(), ["file"]);
    assert_eq!(plan["format_version"], 1);
}

#[test]
fn markdown_has_a_diagram_and_the_readme_shows_a_real_plan() {
    let site = project("inventories/demo-site.yml").display().to_string();
    let plan = |role: &str, resource: &str, format: &str| {
        Folder::new()
            .rackwright(&["plan", role, "--site", &site, "--resource", resource, "-n", "osac", "--format", format])
            .succeeds()
    };
    let markdown = plan("external_access", "clusterorder/demo", "markdown")
        .says("```mermaid")
        .says("```diff")
        .says("! ClusterOrder osac/demo");
    markdown
        .says("n0[\"203.0.113.3\"] --> n1[\"10.20.0.15:6443\"]")
        .says("[\"api.demo.clusters.example.com\"] --> n0[\"203.0.113.3\"]");
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    let text = plan("attach", "externalipattachment/shop", "text").says("+ NAT rule shop-dnat").stdout;
    for line in text.lines() {
        assert!(readme.contains(line.split("  on http").next().unwrap()), "the README's plan lacks {line:?}");
    }
}
