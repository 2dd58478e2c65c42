//! What the recorded cases cannot hold: where the engine differs from Ansible on purpose, and what lasts between runs.

use crate::support::{Folder, Ran};

/// Runs the playbook on the hosts `a` and `b`.
fn on_two_hosts(playbook: &str) -> Ran {
    let folder = Folder::new();
    folder.write("play.yml", playbook);
    folder.rackwright(&["run", "-i", "a,b", "-c", "local", "play.yml"])
}

#[test]
fn a_module_is_needed_only_if_the_tags_select_its_task() {
    let mut folder = Folder::new();
    folder.set("RACKWRIGHT_PYTHON", "none");
    folder.write("more.yml", "- {no.such.module: {}, tags: rare}\n- {debug: {msg: included}, tags: usual}");
    let tasks = "
- {no.such.module: {}, tags: rare}
- {debug: {msg: '{{ 1 | no.such.filter }}'}, tags: rare}
- {include_tasks: more.yml, tags: usual}";
    folder.run_tasks(tasks, &["--list-tags"]).succeeds().says("TASK TAGS: [rare, usual]");
    folder.run_tasks(tasks, &["--tags", "usual"]).succeeds().says("included");
    folder.run_tasks(tasks, &["--skip-tags", "rare"]).succeeds().says("included");
    folder.run_tasks(tasks, &[]).exits(4).says("no.such.module").says("no.such.filter").never_says("TASK");
}

#[test]
fn all_hosts_are_rescued_from_a_task_that_runs_once() {
    on_two_hosts(
        "
- hosts: all
  gather_facts: false
  tasks:
    - block: [{fail: {}, run_once: true}]
      rescue: [{debug: {msg: 'rescued {{ inventory_hostname }}'}}]",
    )
    .succeeds()
    .says("rescued a")
    .says("rescued b");
}

#[test]
fn a_failure_is_never_forgotten() {
    let start = "- hosts: all\n  gather_facts: false\n  tasks:\n";
    let forgetful_tasks = [
        "{debug: {}, ignore_errors: maybe}",
        "{block: [{block: [{fail: {}}], always: [{meta: end_host}]}]}",
        "{debug: {msg: '{{ 1 / item }}'}, loop: [1, 0], failed_when: false}",
        "{block: [{include_tasks: absent.yml}], rescue: [{debug: {}}]}",
    ];
    for task in forgetful_tasks {
        on_two_hosts(&format!("{start}    - {task}\n{start}    - debug: {{msg: later}}"))
            .exits(2)
            .never_says("later\"");
    }
}

#[test]
fn a_fatal_error_ends_the_run_though_an_earlier_play_has_lost_a_host() {
    on_two_hosts(
        "
- {hosts: all, gather_facts: false, tasks: [{fail: {}, when: inventory_hostname == 'a'}]}
- {hosts: all, gather_facts: false, any_errors_fatal: true, tasks: [{fail: {}}]}
- {hosts: localhost, gather_facts: false, name: third}",
    )
    .exits(2)
    .never_says("PLAY [third]");
}

#[test]
fn cached_facts_last_until_they_are_flushed() {
    let mut folder = Folder::new();
    folder.set("ANSIBLE_CACHE_PLUGIN", "jsonfile");
    folder.set("ANSIBLE_CACHE_PLUGIN_CONNECTION", "cache");
    let sets = "- set_fact: {rack: seven, cacheable: true}";
    let shows = "- debug: {msg: 'rack {{ rack | default(0) }}'}";
    folder.run_tasks(sets, &["--dry-run"]).succeeds();
    folder.run_tasks(shows, &[]).says("rack 0");
    folder.run_tasks(sets, &[]).succeeds();
    folder.run_tasks(shows, &[]).says("rack seven");
    folder.run_tasks(shows, &["--flush-cache"]).says("rack 0");

    folder.write("cache/s1_localhost", "{");
    folder.run_tasks(shows, &[]).exits(1).says("holds no cached facts");
    folder.set("ANSIBLE_CACHE_PLUGIN", "redis");
    folder.run_tasks(shows, &[]).exits(4).says("fact_caching = redis is not supported");
}

#[test]
fn a_pattern_that_names_nothing_is_pointed_out() {
    let playbook = |hosts: &str| format!("- {{hosts: '{hosts}', gather_facts: false, tasks: [{{debug: {{}}}}]}}");
    on_two_hosts(&playbook("all:!c")).succeeds().says("Could not match supplied host pattern, ignoring: c");
    on_two_hosts(&playbook("{{ [] }}")).succeeds().says("no hosts matched");
}
