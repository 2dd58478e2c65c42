//! The modules that prepare a node, each on a throwaway root. `tests/nodes/README.md` describes the cases.

use serde_json::Value;

use crate::support::host::{Host, Setup, sh};
use crate::support::{BINARY, Folder, Ran, project};

/// A copy of `tests/nodes`.
fn case_folder() -> Folder {
    let mut folder = Folder::new();
    sh(&format!("cp -r '{}'/. '{}'", project("tests/nodes").display(), folder.path("").display()));
    let programs = std::env::var_os("RACKWRIGHT_TEST_NODE_PROGRAMS").map_or(project(".tools/node"), Into::into);
    assert!(programs.is_dir(), "{} is missing: run scripts/install-test-tools", programs.display());
    folder.set("NODE_PROGRAMS", programs.display());
    folder.set("RACKWRIGHT", BINARY);
    folder
}

fn on_throwaway_root(folder: &Folder, script: &str) -> Ran {
    let script = format!("export RACKWRIGHT_PYTHON=none; {script}");
    Ran::of(&mut folder.command(folder.path("throwaway-root"), &[".", "sh", "-ec", &script]))
}

/// The host's Python is taken away, unless its package manager is written in it.
#[track_caller]
fn does_as_ansible_did(case: &str) {
    let folder = case_folder();
    let prepare = if case == "dnf" { "" } else { "rm -f /usr/bin/python* /usr/local/bin/python*; repeat=yes;" };
    on_throwaway_root(&folder, &format!("{prepare} rackwright run play.yml -e case={case} -e repeat=$repeat"))
        .succeeds();
    let steps_in = |name: &str| serde_json::from_str::<Vec<Value>>(&folder.read(name)).unwrap();
    let (seen, recorded) = (steps_in("seen.json"), steps_in(&format!("recorded/{case}.json")));
    assert_eq!(seen.len(), recorded.len());
    for (seen, recorded) in seen.iter().zip(&recorded) {
        assert_eq!(seen, recorded);
    }
}

macro_rules! cases {
    ($($case:ident),*) => {$(
        #[test]
        fn $case() {
            does_as_ansible_did(stringify!($case));
        }
    )*};
}

mod as_recorded {
    use super::does_as_ansible_did;

    cases!(accounts, apt, archives, cron, dnf, ini, keys, mounts, system);
}

#[test]
fn a_plan_changes_nothing_and_its_run_keeps_to_it() {
    let folder = case_folder();
    let script = "
        rackwright run play.yml -e case=apt -e '{steps: []}' > prepared
        apt-get update -qq
        mkdir -p /var/spool/cron/crontabs
        touch /etc/fstab
        tar czf app.tgz stand-ins
        state() { cat /etc/passwd /etc/group /etc/fstab /proc/mounts /var/lib/dpkg/status; ls /srv /home /var/tmp; }
        state > before
        rackwright plan whole-node.yml --out saved.plan > planned
        state | cmp - before
        rackwright run whole-node.yml --plan saved.plan --diff > ran
        rackwright run whole-node.yml";
    on_throwaway_root(&folder, script).succeeds().says("changed=0");
    for output in [folder.read("planned"), folder.read("ran")] {
        for named in ["rw-lib", "rwann", "/home/rwann/.ssh/authorized_keys", "/srv/data", "stand-ins/hwclock"] {
            assert!(output.contains(named), "{named} is not in:\n{output}");
        }
        assert!(!output.contains("abcdefghijklmnopqrstuv"), "{output}");
    }
    assert!(!folder.read("saved.plan").contains("abcdefghijklmnopqrstuv"));
}

#[test]
fn text_that_would_become_an_option_or_a_new_line_is_refused() {
    let folder = case_folder();
    on_throwaway_root(&folder, "rackwright run refusals.yml").succeeds();
}

#[test]
fn ansibles_accidents_are_not_repeated() {
    on_throwaway_root(&case_folder(), "rackwright run differences.yml").succeeds();
}

fn passes_under_systemd(tasks: &str) {
    let client = Folder::new();
    let host = Host::start_with(&client, Setup { with_systemd: true, ..Setup::default() });
    client.write("hosts", format!("node ansible_private_key_file=id {}", host.variables("root")));
    let wait = "
        - {command: systemctl is-active host.target, register: up, until: up.rc == 0, retries: 300, delay: 0.1}";
    let play = client.playbook_on("node", &format!("{wait}{tasks}"));
    client.rackwright(&["run", play, "-i", "hosts"]).succeeds();
}

#[test]
fn service_facts_tell_what_systemd_runs() {
    passes_under_systemd(
        "
        - service_facts:
        - assert: {that: \"services['sleeper.service'].state != 'running'\"}
        - systemd: {name: sleeper, state: started}
        - service_facts:
        - assert: {that: \"ansible_facts.services['sleeper.service'].state == 'running'\"}",
    );
}

#[test]
fn service_takes_the_defaults_of_systemd() {
    passes_under_systemd(
        "
        - {service: {name: sleeper}, module_defaults: {systemd: {name: '{{ unused }}', state: started}}}
        - command: systemctl is-active sleeper",
    );
}

#[test]
fn adhoc_runs_a_job_in_the_background() {
    let folder = Folder::new();
    let adhoc = |flags: &[&str]| folder.rackwright(&[&["adhoc", "localhost"], flags].concat());
    adhoc(&["-a", "echo awaited", "-B", "60", "-P", "1"]).succeeds().says("awaited");
    adhoc(&["-a", "true", "-B", "60", "-P", "0"]).succeeds().says("ansible_job_id");
    adhoc(&["-a", "sleep 60", "-B", "1", "-P", "1"]).exits(2).says("did not complete within the requested time");
}

/// `shutdown` is a stand-in that ends the connection and, a little later, gives the host another boot mark.
#[test]
fn reboot_waits_until_the_host_has_booted_again() {
    let client = Folder::new();
    let host = Host::start(&client);
    let mark = host.folder.write("boot", "first");
    let log = host.folder.write("shutdown.log", "");
    let shutdown = format!(
        r#"#!/bin/sh
           echo "$@" >> {log}
           [ "$3" != refused ] || {{ echo not today >&2; exit 1; }}
           [ "$3" != ignored ] || exit 0
           setsid sh -c 'sleep 0.5; echo second > {mark}' < /dev/null > /dev/null 2>&1 &
           session=$$
           while parent=$(($(ps -o ppid= -p $session))) && [ $parent -gt 1 ]; do session=$parent; done
           kill -KILL $session"#
    );
    sh(&format!("chmod +x {}", host.folder.write("bin/shutdown", shutdown)));
    client.write("hosts", format!("node ansible_private_key_file=id {}", host.variables("root")));
    let reboot = |more: &str, flags: &[&str]| {
        let bin = host.folder.path("bin").display().to_string();
        let task = format!("- reboot: {{search_paths: {bin}, boot_time_command: cat {mark}, {more}}}");
        let play = client.playbook_on("node", &format!("{task}\n- command: grep second {mark}"));
        client.rackwright(&[&["run", play, "-i", "hosts"], flags].concat())
    };

    reboot("msg: checked", &["--check"]).succeeds().says("changed=1");
    reboot("msg: refused", &[]).exits(2).says("not today");
    reboot("msg: ignored, reboot_timeout: 0.5", &[]).exits(2).says("Timed out waiting for last boot time check");
    reboot("msg: back $(soon), pre_reboot_delay: 130", &[]).succeeds();
    assert_eq!(host.folder.read("shutdown.log"), "-r 0 refused\n-r 0 ignored\n-r 2 back $(soon)\n");
    client.run_tasks("- reboot: {reboot_command: /bin/true}", &[]).exits(2).says("would reboot the control node");
}
