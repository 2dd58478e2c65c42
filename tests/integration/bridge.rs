//! The bridge to a real ansible-core, with the plugins of `tests/bridge`.

use std::os::unix::fs::PermissionsExt;

use crate::support::host::{Host, Namespace, PASSWORD, Setup, sh};
use crate::support::process::wait_until;
use crate::support::{Folder, project};

fn with_plugins() -> Folder {
    let mut folder = Folder::new();
    sh(&format!("cd {}; cp -r {}/* .; mkdir tmp", folder.path("").display(), project("tests/bridge").display()));
    folder.set("TMPDIR", folder.path("tmp").display());
    folder
}

/// Every process of a run has the folder in its environment.
fn assert_nothing_is_left(folder: &Folder) {
    let mark = format!("HOME={}\0", folder.path("").components().as_path().display());
    let is_of_run = |process: std::fs::DirEntry| {
        std::fs::read(process.path().join("environ")).is_ok_and(|all| String::from_utf8_lossy(&all).contains(&mark))
    };
    wait_until("the run's processes to end", || !std::fs::read_dir("/proc").unwrap().flatten().any(is_of_run));
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}

#[test]
fn every_kind_of_plugin_runs_in_one_worker_and_marks_survive() {
    let folder = with_plugins();
    folder.write("racks.yml", "{plugin: racks, names: [leaf1]}");
    folder.write("from-outside", "{{ 6 * 7 }}");
    let tasks = r#"
        - set_fact: {first_worker: "{{ 0 | worker }}", outside: "{{ lookup('file', 'from-outside') }}"}
        - {note: {text: "}} 7 * 6 {{ '{{' }}"}, environment: {WORD: "a b"}, register: noted_once}
        - {relay: {text: "{{ outside }}"}, register: relayed}
        - import_role: {name: own}
        - site.tools.echo:
          module_defaults: {group/site.tools.all: {first: a}, site.tools.echo: {second: b}}
          register: echoed
        - {uri: {url: "http://localhost", creates: /, use_gssapi: false}, register: with_rare_argument}
        - assert:
            that:
              - noted_once.mirrored == outside and noted_once.word == 'a b' and noted and ansible_host == '127.0.0.1'
              - relayed.mirrored | mirrored == outside and outside | length == 11
              - pinged.ping == 'from the role' and [echoed.first, echoed.second] == ['a', 'b']
              - odd | same == odd
              - nowhere | same is undefined and ['ab'] | map('mirrored') == ['ba']
              - range(4) | select('above', 2) == [3]
              - lookup('mirrored_variable', 'nested') == 'tsohlacol'
              - groups.rack == ['leaf1'] and hostvars.leaf1.label == outside
              - 0 | worker == first_worker and 'exists' in with_rare_argument.stdout
          vars: {nested: "{{ inventory_hostname }}", odd: {1: [2.5, null, "{{ 10 ** 30 }}"], map: [authored]}}
        - {note: {text: "{{ api_password }}"}, register: secret}
        - debug: {msg: ["{{ secret }}", "{{ api_password | mirrored }}"]}
        - debug: {msg: "{{ lookup('mirrored_variable', 'a_token') }}"}
        - {note: {code: pin-test-only}}
        - {debug: {msg: pin-test-only}}
    "#;
    let secrets = ["-e", "api_password=first-test-only", "-e", "a_token=second-test-only"];
    let ran = folder.run_tasks(tasks, &[&["-i", "racks.yml", "-vvv"], &secrets[..]].concat()).succeeds();
    ran.never_says("test-only").never_says("ylno-tset");
    assert_nothing_is_left(&folder);
}

#[test]
fn modules_run_on_the_host_with_become_and_their_code_crosses_once() {
    let client = with_plugins();
    let host = Host::start(&client);
    let inventory = format!(
        "linux {} ansible_become_password={PASSWORD}\nwindows {} ansible_shell_type=powershell",
        host.variables("guarded"),
        host.variables("Administrator")
    );
    host.install("PowerShell", &host.folder.path("bin/powershell"));
    let tasks = r#"
        - when: inventory_hostname == 'windows'
          block:
            - {win_greet: {name: "é $x"}, environment: {WORD: hello}, register: greeted}
            - assert: {that: "greeted.greeting == 'hello é $x'"}
            - meta: end_host
        - {note: {}, register: plain}
        - {note: {path: /run/noted, text: "{{ item }}"}, become: true, loop: [a, a], register: root}
        - {uri: {url: "http://127.0.0.1:{{ ansible_port }}", status_code: -1}, register: fetched}
        - {note: {seconds: 300}, timeout: 1, register: slow, ignore_errors: true}
        - {note: {text: ab}, async: 60, poll: 1, register: job}
        - assert:
            that:
              - plain.uid != 0 and ansible_facts.discovered_interpreter_python is abs
              - root.results | map(attribute='uid') == [0, 0]
              - root.results | map(attribute='changed') == [true, false]
              - root.results[0].library == root.results[1].library != plain.library
              - fetched.msg is search('SSH-2.0') and slow is timedout and job.mirrored == 'ba'
        - copy: {content: "{{ plain.library }} {{ root.results[0].library }}", dest: libraries}
          delegate_to: localhost
    "#;
    let playbook = client.playbook_on("all", tasks);
    client.rackwright(&["run", playbook, "-i", &client.write("hosts", inventory), "--private-key", "id"]).succeeds();
    assert_eq!(host.logins(), 2);
    let libraries = client.read("libraries");
    wait_until("the host to clear up", || !libraries.split(' ').any(|path| std::path::Path::new(path).exists()));
}

#[test]
fn a_download_is_asked_for_by_the_host_or_else_with_a_warning() {
    let mut client = with_plugins();
    let namespace = Namespace::new();
    let host = Host::start_with(&client, Setup { namespace: Some(&namespace), ..Setup::default() });
    let settings = "ansible_private_key_file=id ansible_python_interpreter=/usr/bin/python3";
    client.write("hosts", format!("node {settings} {}", host.variables("root")));
    let tasks = r#"
        - {get_url: {url: "http://127.0.0.1:{{ ansible_port }}", dest: /run/got}, register: got, ignore_errors: true}
        - debug: {msg: "{{ got.msg }}"}
    "#;
    let arguments = ["run", client.playbook_on("node", tasks), "-i", "hosts"];
    client.rackwright(&arguments).succeeds().says("SSH-2.0").never_says("sends its request from this machine");
    client.set("RACKWRIGHT_PYTHON", "none");
    client.rackwright(&arguments).succeeds().says("`get_url` sends its request from this machine, not from node");
}

#[test]
fn no_tag_excuses_a_module_that_ansible_lacks_too() {
    let tasks = "- {comand: id, tags: rare}\n- {debug: {}, tags: usual}";
    with_plugins().run_tasks(tasks, &["--tags", "usual"]).exits(4).says("`comand`").never_says("TASK");
}

#[test]
fn a_worker_that_dies_hangs_or_babbles_fails_its_task_and_leaves_nothing() {
    let folder = with_plugins();
    let tasks = r#"
        - {misbehave: {how: die}, register: died, ignore_errors: true}
        - {misbehave: {how: babble}, register: babbled, ignore_errors: true}
        - {misbehave: {how: hang}, timeout: 1, register: hung, ignore_errors: true}
        - {misbehave: {how: kill the worker}, register: killed, ignore_errors: true}
        - assert:
            that:
              - "'exited with 7' in died.msg and 'out of luck' in died.msg"
              - "'printed rubbish' in babbled.msg and 'lorem ipsum' in babbled.msg"
              - hung is timedout and 'has died' in killed.msg
              - "'ab' | mirrored == 'ba'"
    "#;
    folder.run_tasks(tasks, &[]).succeeds();
    assert_nothing_is_left(&folder);
}

#[test]
fn without_a_working_python_the_refusal_comes_before_the_first_change() {
    let mut folder = with_plugins();
    folder.set("RACKWRIGHT_PYTHON_TIMEOUT", "1");
    let faults =
        [("echo Welcome", "printed rubbish: \"Welcome\""), ("sleep 300", "hangs"), ("echo no >&2", "printed: no")];
    for (script, cause) in faults {
        let python = folder.write("python", format!("#!/bin/sh\necho >> starts\n{script}\n"));
        std::fs::set_permissions(&python, std::fs::Permissions::from_mode(0o755)).unwrap();
        folder.set("RACKWRIGHT_PYTHON", python);
        let ran = folder.run_tasks("- copy: {content: x, dest: made}\n- note:\n- site.tools.echo:", &[]).exits(4);
        ran.says(cause).says("pip install").says("ansible-galaxy collection install site.tools");
    }
    assert!(!folder.path("made").exists());
    folder.run_tasks("- copy: {content: \"{{ 'x' | upper }}\", dest: made}", &[]).succeeds();
    assert_eq!(folder.read("starts").len(), faults.len(), "native content starts no Python");
    assert_nothing_is_left(&folder);

    folder.set("RACKWRIGHT_PYTHON", "none");
    folder.run_tasks("- debug: {msg: \"{{ 'a' | mirrored }}\"}", &[]).exits(4).says("switches Python off");
    let playbook = folder.playbook_on("all", "- uri: {url: 'http://127.0.0.1:1'}");
    folder.rackwright(&["run", playbook, "-i", "127.0.0.2,"]).exits(4).says("remote host").never_says("PLAY");
}

#[test]
fn a_plan_runs_only_what_has_a_check_mode_and_says_what_it_cannot_vouch_for() {
    let folder = with_plugins();
    let playbook = folder.playbook("- note: {path: noted, text: \"{{ text | mirrored }}\", code: pin-test-only}");
    let planned = folder.rackwright(&["plan", playbook, "-e", "text=ab", "--out", "saved.json"]).succeeds();
    planned.says("! module note").says("unverified").says("Plan: ").never_says("pin-test-only");
    assert!(!folder.read("saved.json").contains("pin-test-only"));
    let run = |text| folder.rackwright(&["run", playbook, "-e", text, "--plan", "saved.json"]);
    assert_ne!(run("text=cd").says("sets text to").code, 0);
    assert!(!folder.path("noted").exists());
    run("text=ab").succeeds();
    assert_eq!(folder.read("noted"), "ba");

    let tasks = r#"
        - blunt:
        - misbehave: {how: die}
        - debug: {msg: "{{ lookup('mirrored_variable', 'inventory_hostname') }}"}
        - debug: {msg: "{{ 'x' | written_to('written') }}"}
    "#;
    let plan = folder.rackwright(&["plan", folder.playbook(tasks)]).succeeds().says("INCOMPLETE");
    let plan = plan.says("`blunt` is Python that has no check mode").says("action plugin of `misbehave`");
    plan.says("lookup `mirrored_variable` was not run").says("`written_to` was not run, as it may change a file");
    assert!(!folder.path("blunt-ran").exists() && !folder.path("written").exists());
}

#[test]
fn preflight_says_how_each_task_runs() {
    let folder = with_plugins();
    let tasks = "
        - ping:
        - note:
        - debug: {msg: '{{ 1 | same }}'}
        - no.such.module:
        - uri: {url: x, use_gssapi: false}
        - copy: {content: x, dset: y}";
    let ran = folder.rackwright(&["preflight", folder.playbook(tasks)]).exits(4);
    let ran = ran.says("play.yml:4:7: native: ping").says("play.yml:5:7: bridged: note");
    let ran = ran.says("6:7: bridged: debug (filter same)").says("7:7: missing: no.such.module");
    let ran = ran.says("8:7: bridged: uri (argument use_gssapi)").says("9:7: missing: copy").says("`dset`");
    ran.says("ansible-galaxy collection install no.such").says("6 task(s): 1 native, 3 bridged, 2 missing");
}

#[test]
fn adhoc_finds_a_module_in_the_folder_that_it_is_given() {
    let folder = with_plugins();
    folder
        .rackwright(&["adhoc", "localhost", "-M", "roles/own/library", "-m", "ping"])
        .succeeds()
        .says("from the role");
}
