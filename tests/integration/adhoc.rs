//! The links named `ansible` and `ansible-inventory`, beside the real programs.

use serde_json::json;

use crate::support::process::program;
use crate::support::{Folder, Ran};

const HOSTS: &str = "\
[web]
a colour=red
b
[web:vars]
size=2
[site:children]
web
[all:vars]
ansible_connection=local
";

fn folder() -> Folder {
    let mut folder = Folder::new();
    folder.write("hosts", HOSTS);
    folder.write("group_vars/site.yml", "zone: east");
    folder.write("host_vars/b.yml", "colour: blue");
    folder.set("ANSIBLE_INVENTORY", "hosts");
    folder.set("ANSIBLE_PYTHON_INTERPRETER", "/usr/bin/python3");
    folder
}

#[track_caller]
fn prints_the_same(folder: &Folder, name: &str, arguments: &[&str]) {
    let real = Ran::of(&mut folder.command(program(name), arguments));
    let ours = folder.under_name(name, arguments).exits(real.code);
    assert_eq!(ours.stdout.trim_end(), real.stdout.trim_end(), "{arguments:?}");
}

#[test]
fn a_link_named_ansible_prints_what_ansible_does() {
    let folder = folder();
    prints_the_same(&folder, "ansible", &["web", "-f1", "-m", "shell", "-a", "echo {{ colour }}; echo {{ size }} >&2"]);
    prints_the_same(&folder, "ansible", &["web", "-l", "b", "-o", "-m", "debug", "-a", r#"{"var": "zone"}"#]);
    prints_the_same(&folder, "ansible", &["site:!a", "--list-hosts"]);
}

#[test]
fn a_link_named_ansible_inventory_prints_what_that_does() {
    let folder = folder();
    prints_the_same(&folder, "ansible-inventory", &["--graph", "--vars"]);
    prints_the_same(&folder, "ansible-inventory", &["--list", "--export", "--limit", "b"]);
}

#[test]
fn adhoc_fails_checks_plans_and_saves_results() {
    let folder = folder();
    let adhoc = |arguments: &[&str]| folder.rackwright(&[&["adhoc"], arguments].concat());
    adhoc(&["a", "-a", "false"]).exits(2).says("a | FAILED | rc=1 >>");
    adhoc(&["site.yml"]).exits(1).says("a playbook needs `rackwright run`");
    adhoc(&["a", "-m", "no_such_module"]).exits(4).says("no_such_module");
    adhoc(&["a", "-a", "sleep 30", "--task-timeout", "1"]).exits(2);

    let copy = ["a", "-m", "copy", "-a", "content=text dest=made"];
    adhoc(&[&copy[..], &["--check"]].concat()).succeeds().says("a | CHANGED");
    adhoc(&[&copy[..], &["--dry-run"]].concat()).succeeds().says("Plan: 1 to create");
    assert!(!folder.path("made").exists());
    adhoc(&copy).succeeds();
    assert_eq!(folder.read("made"), "text");

    let secret = ["b", "-m", "debug", "-a", "msg='is {{ password }}'", "-e", "password=adhoc-test-only", "-t", "out"];
    adhoc(&secret).succeeds().never_says("adhoc-test-only");
    assert!(!folder.read("out/b").contains("adhoc-test-only"));
    adhoc(&["b", "-m", "ping", "-t", "out"]).succeeds();
    let saved: serde_json::Value = serde_json::from_str(&folder.read("out/b")).unwrap();
    assert_eq!(saved, json!({"changed": false, "ping": "pong"}));
}
