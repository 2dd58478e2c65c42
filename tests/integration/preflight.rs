//! `preflight` on a project that is laid out like OSAC's.

use crate::support::Folder;

const ROLES: &str = "collections/ansible_collections/site/templates/roles";

#[test]
fn it_reads_the_roles_of_a_collection_named_templates() {
    let folder = Folder::new();
    folder.write(&format!("{ROLES}/backend/tasks/main.yml"), "- openstack.cloud.port: {}");
    folder.write(&format!("{ROLES}/backend/templates/data.yaml"), "a: {{ b | no_such_filter }}");
    let ran = folder.rackwright(&["preflight", "."]).exits(4);
    ran.says("tasks/main.yml:1:3").says("no_such_filter").says("2 finding(s)");
}

#[test]
fn it_lists_what_it_did_not_check() {
    let folder = Folder::new();
    folder.write("filter_plugins/mine.py", "");
    let playbook = folder.playbook("- {command: echo a, register: out}\n- include_tasks: '{{ out.stdout }}.yml'");
    for target in [playbook, "."] {
        let ran = folder.rackwright(&["preflight", target]).succeeds();
        ran.says("filter_plugins holds plugins").says("not checked: play.yml:5").says("2 not checked");
    }
}

#[test]
fn a_role_that_a_fact_names_is_checked_before_the_first_change() {
    let folder = Folder::new();
    folder.write("roles/maas/tasks/main.yml", "- debug: {msg: \"{{ 'a' | community.general.no_such_filter }}\"}");
    let tasks =
        "- copy: {content: x, dest: made}\n- set_fact: {chosen: '{{ kind }}'}\n- include_role: {name: '{{ chosen }}'}";
    folder.run_tasks(tasks, &["-e", "kind=maas"]).exits(4).says("no_such_filter");
    assert!(!folder.path("made").exists());
    folder
        .write("roles/maas/tasks/main.yml", "- assert: {that: \"'a' | community.general.dict_kv('k') == {'k': 'a'}\"}");
    folder.run_tasks(tasks, &["-e", "kind=maas"]).succeeds();
}

#[test]
fn it_refuses_nothing_on_a_guess() {
    let folder = Folder::new();
    folder.write("bad.yml", "- openstack.cloud.port: {}");
    folder.write("good.yml", "- set_fact: {which: good}");
    let choices = [
        "- setup:\n- set_fact: {which: \"{{ 'good' if ansible_os_family is defined else 'bad' }}\"}",
        "- set_fact: {which: bad}\n- {command: echo good, register: out}\n- include_tasks: '{{ out.stdout }}.yml'",
    ];
    for choice in choices {
        folder.run_tasks(&format!("{choice}\n- include_tasks: '{{{{ which }}}}.yml'"), &[]).succeeds();
    }
    folder.write("roles/app/tasks/main.yml", "- copy: {src: ../templates/page.tmpl, dest: page}");
    folder.write("roles/app/templates/page.tmpl", "{{ .Title }}");
    folder.rackwright(&["preflight", "roles"]).succeeds().says("1 not checked");
}

#[test]
fn it_finds_a_tag_whose_extension_is_not_switched_on() {
    let mut folder = Folder::new();
    folder.write("templates/list.j2", "{% for n in [1] %}{% break %}{% endfor %}");
    let playbook = folder.playbook("- debug: {msg: '{% do [].append(1) %}'}\n- template: {src: list.j2, dest: made}");
    let ran = folder.rackwright(&["preflight", playbook]).exits(4);
    ran.says("jinja2_extensions = jinja2.ext.do").says("list.j2:1").says("jinja2.ext.loopcontrols");
    folder.set("ANSIBLE_JINJA2_EXTENSIONS", "jinja2.ext.do,jinja2.ext.loopcontrols");
    folder.rackwright(&["preflight", playbook]).succeeds().never_says("jinja2.ext");
}
