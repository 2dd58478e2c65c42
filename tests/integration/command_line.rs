//! The commands, their flags and their messages.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::process::wait_until;
use crate::support::{BINARY, Folder, Ran, project};

#[test]
fn the_demo_needs_nothing_and_ignores_the_environment() {
    let mut folder = Folder::new();
    folder.set("PATH", "/nonexistent");
    folder.set("NETRIS_CONTROLLER_URL", "http://127.0.0.1:1");
    folder.set("K8S_AUTH_HOST", "http://127.0.0.1:1");
    let ran = Ran::of(folder.command(BINARY, &["demo"]).env_remove("SSL_CERT_FILE"));
    let stdout = ran.succeeds().says("+ NAT rule shop-dnat").says("- NAT rule shop-dnat").stdout;
    let vips = "  osac.openshift.io/api-endpoint: 10.20.0.15\n  osac.openshift.io/ingress-endpoint: 192.168.101.28\n";
    assert!(stdout.ends_with(vips), "{stdout}");
    assert!(stdout.contains("1 drift") && stdout.contains("broken at the NAT rule"), "{stdout}");
    assert!(stdout.lines().count() <= 36, "it no longer fits a screen: {stdout}");
    folder.rackwright(&["demo", "-v"]).succeeds().says("PLAY RECAP").says("target is 10.20.0.99:6443, not 10.20.0.15");
}

#[test]
fn answers_to_the_name_ansible_playbook() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(BINARY, folder.path("ansible-playbook")).unwrap();
    let playbook = folder.playbook("- {name: Greet, debug: {msg: 'to {{ who }}'}}");
    let ran = Ran::of(&mut folder.command(folder.path("ansible-playbook"), &["-e", "who=you", playbook, "-f", "2"]))
        .succeeds();
    let stars = |title: &str| format!("\n{title} {}\n", "*".repeat(79 - title.len()));
    let recap = "localhost                  : ok=1    changed=0    unreachable=0    failed=0    \
                 skipped=0    rescued=0    ignored=0   \n\n";
    assert_eq!(
        ran.stdout,
        [
            &stars("PLAY [localhost]"),
            &stars("TASK [Greet]"),
            "ok: [localhost] => {\n    \"msg\": \"to you\"\n}\n",
            &stars("PLAY RECAP"),
            recap
        ]
        .concat()
    );
}

#[test]
fn an_error_shows_its_line_its_includes_its_host_and_a_suggestion() {
    let folder = Folder::new();
    folder.write("inner.yml", "- debug:\n    msg: '{{ vlna }}'\n");
    let ran = folder.run_tasks("- include_tasks: inner.yml", &["-e", "vlan=1"]).exits(2);
    ran.says("Task failed on localhost")
        .says("Did you mean `vlan`?")
        .says("inner.yml:1:3\n  1 | - debug:")
        .says("included from")
        .says("play.yml:4:7");
    folder.run_tasks("- debgu: {}", &[]).exits(4).says("Did you mean `debug`?");
    folder.run_tasks("- copy: {dset: a}", &[]).exits(4).says("Did you mean `dest`?");
    folder.run_tasks("- debug: {}\n  wehn: true", &[]).exits(4).says("Did you mean `when`?");
    folder.rackwright(&["run", "atach"]).exits(1).says("Did you mean `attach`?");
}

#[test]
fn what_is_unsupported_stops_the_run_before_its_first_change() {
    let unsupported = [
        ("- openstack.cloud.port: {}", "the module `openstack.cloud.port`"),
        ("- debug: {msg: '{{ [] | map(\"community.general.dict\") }}'}", "the filter `community.general.dict`"),
        ("- debug: {msg: '{{ lookup(\"dig\", \"a\") }}'}", "the lookup `dig`"),
        ("- {command: 'true', debugger: always}", "the keyword `debugger`"),
        ("- win_copy: {dest: a, content: b, remote_src: true}", "the argument `remote_src`"),
        ("- template: {src: odd.j2, dest: a}", "the test `community.general.fqdn_valid`"),
    ];
    for (task, words) in unsupported {
        let folder = Folder::new();
        folder.write("roles/late/tasks/main.yml", task);
        folder.write(
            "roles/late/templates/odd.j2",
            if task.contains("odd.j2") { "{{ 'a' is community.general.fqdn_valid }}" } else { "" },
        );
        let tasks = "- copy: {content: x, dest: made}\n- include_role: {name: '{{ which }}'}\n  when: wanted | bool";
        folder.run_tasks(tasks, &["-e", "which=late wanted=yes"]).exits(4).says(words).says("roles/late/");
        assert!(!folder.path("made").exists());
        folder.rackwright(&["preflight", "."]).exits(4).says(words).says("1 finding(s)");
        folder.run_tasks(tasks, &["-e", "which=late wanted=no"]).succeeds();
    }
}

#[test]
fn no_rescue_hides_an_unsupported_include() {
    let folder = Folder::new();
    folder.write("late.yml", "- openstack.cloud.port: {}");
    let tasks = "- set_fact: {file: late.yml}\n- block: [{include_tasks: '{{ file }}'}]\n  rescue: [{debug: {}}]";
    folder.run_tasks(tasks, &[]).exits(4).says("late.yml:1:3");
}

#[test]
fn the_built_in_roles_pass_preflight_and_have_references() {
    let folder = Folder::new();
    let roles = project("roles").display().to_string();
    folder.rackwright(&["preflight", &roles, "external_access", "attach", "detach"]).succeeds();
    let listing = folder.rackwright(&["doc"]).succeeds().stdout;
    let entries: Vec<_> = listing.lines().filter(|line| line.starts_with("  ")).collect();
    assert!(!entries.is_empty(), "{listing}");
    for line in entries {
        let (name, summary) = line.trim().split_once(' ').unwrap();
        folder.rackwright(&["doc", name]).succeeds().says(summary.trim());
    }
    folder
        .rackwright(&["doc", "file"])
        .succeeds()
        .says("state (absent | directory | file | hard | link | touch)")
        .says("path (string, required)");
    folder.rackwright(&["completions", "bash"]).succeeds().says("--start-at-task");
}

#[test]
fn lists_and_starts_at_tasks() {
    let folder = Folder::new();
    let tasks = "- {name: one, fail: {}, tags: [b, a]}\n- {name: two, debug: {}}";
    let listing = folder.run_tasks(tasks, &["--list-tasks", "--list-tags", "--list-hosts"]).succeeds().stdout;
    let expected = concat!(
        "\n",
        "playbook: play.yml\n",
        "\n",
        "  play #1 (localhost): localhost\tTAGS: []\n",
        "    pattern: ['localhost']\n",
        "    hosts (1):\n",
        "      localhost\n",
        "    tasks:\n",
        "      one\tTAGS: [a, b]\n",
        "      two\tTAGS: []\n",
        "      TASK TAGS: [a, b]\n",
    );
    assert_eq!(listing, expected);
    folder.run_tasks(tasks, &["--syntax-check"]).succeeds().never_says("TASK");
    folder.run_tasks(tasks, &["--start-at-task", "two"]).succeeds().says("ok=1");
    folder.run_tasks(tasks, &["--start-at-task", "three"]).exits(1).says("no task matches");
    folder.run_tasks(tasks, &["--skip-tags", "a"]).succeeds();
    folder.run_tasks(tasks, &["--limit", "nobody"]).exits(1).says("leaves no host");
    folder.run_tasks(tasks, &["-i", "no-such-file"]).exits(1).says("does not exist");
}

#[test]
fn the_list_of_tags_has_those_that_never_run() {
    let folder = Folder::new();
    let tasks = "- {debug: {}, tags: usual}\n- {debug: {}, tags: [never, wipe]}";
    folder.run_tasks(tasks, &["--list-tags"]).succeeds().says("TASK TAGS: [never, usual, wipe]");
    folder.run_tasks(tasks, &["--list-tags", "--tags", "usual"]).succeeds().says("TASK TAGS: [usual]");
    folder.run_tasks(tasks, &["--list-tasks"]).succeeds().never_says("wipe");
}

#[test]
fn an_unnamed_include_goes_by_its_role() {
    let folder = Folder::new();
    folder.write("roles/rack/tasks/main.yml", "- debug: {msg: in the role}");
    let tasks = "- fail: {}\n- include_role: {name: rack}";
    folder.run_tasks(tasks, &["--start-at-task", "include_role : rack"]).succeeds().says("in the role");
}

#[test]
fn a_number_is_no_host_name() {
    let folder = Folder::new();
    folder.write("hosts.yml", "all:\n  hosts:\n    010:\n");
    folder.run_tasks("- debug: {}", &["-i", "hosts.yml"]).exits(1).says("needs quotes").says("hosts.yml:2");
}

#[test]
fn shows_an_inventory_however_it_was_saved() {
    let folder = Folder::new();
    let hosts = concat!(
        "\u{feff}alone\r\n",
        "\r\n",
        "[leaf]  \r\n",
        "  leaf[1:2]:2222 asn=65001 ansible_password=lab-only\r\n",
        "[fabric:children]\r\n",
        "leaf\r\n",
    );
    folder.write("hosts", hosts);
    folder.write("group_vars/fabric.yml", "mtu: 9000");
    let graph =
        "@all:\n  |--@ungrouped:\n  |  |--alone\n  |--@fabric:\n  |  |--@leaf:\n  |  |  |--leaf1\n  |  |  |--leaf2\n";
    assert_eq!(folder.rackwright(&["inventory", "-i", "hosts", "--graph"]).succeeds().stdout, graph);
    let variables = json!({"ansible_password": "********", "ansible_port": 2222, "asn": 65001, "mtu": 9000});
    assert_eq!(folder.rackwright(&["inventory", "-i", "hosts", "--host", "leaf1"]).succeeds().json(), variables);
    let listing = folder.rackwright(&["inventory", "-i", "hosts", "--list"]).succeeds().json();
    assert_eq!(listing["all"], json!({"children": ["ungrouped", "fabric"]}));
    assert_eq!(listing["leaf"], json!({"hosts": ["leaf1", "leaf2"]}));
    assert_eq!(listing["_meta"]["hostvars"]["leaf2"], variables);
}

#[test]
fn a_signal_or_a_time_limit_ends_the_task_and_its_process() {
    let folder = Folder::new();
    folder.run_tasks("- {shell: sleep 600, timeout: 1}", &[]).exits(2).says("Timed out after 1 second(s)");
    let playbook = folder
        .playbook("- {shell: touch started; sleep 600, ignore_errors: true}\n- copy: {content: x, dest: went-on}");
    let child = folder.command(BINARY, &["run", playbook]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the command", || folder.path("started").exists());
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(99));
    assert!(!folder.path("went-on").exists());
}
