//! Connections and host modules, against a real sshd.

use crate::support::host::{Host, PASSWORD, Setup, sh};
use crate::support::process::{Server, wait_until};
use crate::support::{Folder, Ran};

const PING: &str = "- ping:";

fn run(client: &Folder, inventory: &str, tasks: &str, more: &[&str]) -> Ran {
    client.rackwright(
        &[&["run", client.playbook_on("all", tasks), "-i", &client.write("hosts", inventory)], more].concat(),
    )
}

#[test]
fn logs_in_with_every_kind_of_credential() {
    let mut client = Folder::new();
    sh(&format!(
        "cd {}; ssh-keygen -q -t rsa -b 2048 -m PEM -N '' -f rsa
         ssh-keygen -q -t ecdsa -a 1 -N phrase-test-only -f locked",
        client.path("").display()
    ));
    let host = Host::start(&client);
    let with =
        |client: &Folder, more: &str| run(client, &format!("h {} {more}", host.variables("core")), PING, &["-vvv"]);
    with(&client, "").exits(4).says("Permission denied for core").says("unreachable=1");
    with(&client, "ansible_password=wrong-test-only").exits(4).never_says("wrong-test-only");
    with(&client, &format!("ansible_password={PASSWORD}")).succeeds();
    with(&client, "ansible_ssh_private_key_file=~/rsa").succeeds();
    with(&client, "ansible_private_key_file=locked").exits(4).says("cannot use locked");
    with(&client, "ansible_private_key_file=locked ansible_private_key_passphrase=phrase-test-only").succeeds();
    with(&client, "ansible_ssh_common_args='-o Ciphers=none'")
        .exits(2)
        .says("the SSH option `Ciphers=none` is not supported");

    let key = client.read("id");
    client.set("SERVER_SSH_KEY", key.replace('\n', "\r\n"));
    with(&client, "ansible_private_key=\"{{ lookup('env', 'SERVER_SSH_KEY') }}\"")
        .succeeds()
        .never_says(key.lines().nth(1).unwrap());

    let socket = client.path("agent").display().to_string();
    let _agent = Server::start(&["ssh-agent", "-D", "-a", &socket], &client.path("agent.log"));
    wait_until("the agent", || client.path("agent").exists());
    sh(&format!("SSH_AUTH_SOCK={socket} ssh-add -q {}", client.path("rsa").display()));
    client.set("SSH_AUTH_SOCK", socket);
    with(&client, "").succeeds();
    let only = |key: &str| with(&client, &format!("ansible_ssh_common_args='-o IdentitiesOnly=yes -i {key}'"));
    only("rsa.pub").succeeds();
    only("locked").exits(4);
}

#[test]
fn reads_the_ssh_config_and_reaches_ipv6() {
    let client = Folder::new();
    let sshd_config = "ListenAddress ::1\nKexAlgorithms ecdh-sha2-nistp256\nCiphers aes128-gcm@openssh.com";
    let host = Host::start_with(&client, Setup { sshd_config, ..Setup::default() });
    let included = [
        "Host leaf* !leaf9",
        "  HostName ::1 # here",
        &format!("  Port={}", host.port),
        "  ServerAliveInterval 1m30s",
        "  ConnectTimeout none",
        "  IdentityFile ~/id",
        "  StrictHostKeyChecking accept-new",
    ];
    client.write(".ssh/more", included.join("\r\n") + "\r\n");
    let config = "
        Host other # not leaf1
          User nobody
        Match final all
          User nobody
        Match canonical all
          Port 2
        Match all
        Include more
        Match originalhost spine
          User nobody
        Host *
          user core
          HostName 127.0.0.1
          Port 1
    ";
    client.write(".ssh/config", textwrap::dedent(config).trim_start());
    run(&client, "leaf1", "- {command: id -un, register: id, failed_when: id.stdout != 'core'}", &[]).succeeds();
    assert!(client.read(".ssh/known_hosts").contains(&format!("[::1]:{} ssh-ed25519", host.port)));
    run(&client, "leaf9", PING, &[]).exits(4).says("127.0.0.1 port 1");
}

#[test]
fn checks_host_keys() {
    let client = Folder::new();
    let host = Host::start(&client);
    let name = format!("[127.0.0.1]:{}", host.port);
    let key = host.folder.read("ed25519.pub");
    let other = client.read("id.pub");
    let knowing = |known_hosts: &str, more: &[&str]| {
        client.write(".ssh/known_hosts", known_hosts);
        run(&client, &format!("h {}", host.variables("core")), PING, &[&["--private-key", "id"], more].concat())
    };
    knowing("", &[]).exits(4).says("is not known");
    knowing(&format!("{name} {other}"), &[]).exits(4).says("it has changed");
    knowing(&format!("{name} {other}"), &["--ssh-common-args", "-o StrictHostKeyChecking=accept-new"])
        .exits(4)
        .says("it has changed");
    knowing(&format!("[127.0.0.?]:*\t{key}"), &[]).succeeds();
    knowing(&format!("*,![127.0.0.1]:*,!127.0.0.1 {key}"), &[]).exits(4);
    knowing(&format!("{name} {}", host.folder.read("ecdsa.pub")), &[]).succeeds();
    knowing(&format!("{name} {key}@revoked * {key}"), &["-e", "ansible_host_key_checking=false"])
        .exits(4)
        .says("is revoked");
    knowing("", &["-e", "ansible_host_key_checking=false"]).succeeds();
    client.write("plain", format!("{name} {key}"));
    let hashed = sh(&format!("ssh-keygen -q -H -f {0} > /dev/null 2>&1; cat {0}", client.path("plain").display()));
    assert!(hashed.starts_with("|1|"));
    knowing(&hashed, &[]).succeeds();
    knowing(&hashed, &["-e", &format!("rackwright_host_key='{}'", other.trim())])
        .exits(4)
        .says("is not the pinned one");
    assert_eq!(host.logins(), 4);

    client.write(".ssh/config", "StrictHostKeyChecking yes");
    knowing("", &["-e", "ansible_host_key_checking=false"]).succeeds();
    knowing(&format!("127.0.0.1 {key}"), &[]).succeeds();
    client.write(".ssh/known_hosts", [b"# caf\xe9\n", format!("{name} {other}").as_bytes()].concat());
    let inventory = format!("h {} ansible_password={PASSWORD} ansible_host_key_checking=false", host.variables("core"));
    run(&client, &inventory, PING, &[]).exits(4).says("the password was not sent");
}

#[test]
fn all_hosts_share_one_bastion_connection_with_its_own_key() {
    let mut client = Folder::new();
    let other = Folder::new();
    let host = Host::start(&client);
    let bastion = Host::start(&other);
    client.write(".ssh/known_hosts", client.read(".ssh/known_hosts") + &other.read(".ssh/known_hosts"));
    client.set("BASTION_KEY", other.read("id"));
    let hosts = ["core", "guarded", "root"]
        .map(|user| format!("{user} {} ansible_private_key_file=id\n", host.variables(user)))
        .concat()
        + "[all:vars]\n";
    let forward = format!(
        "ssh -i {} -o UserKnownHostsFile={} -p {} core@127.0.0.1",
        other.path("id").display(),
        client.path(".ssh/known_hosts").display(),
        bastion.port
    );
    let jump = format!("ansible_ssh_common_args=-o ProxyJump=core@127.0.0.1:{}", bastion.port);
    let ways = [
        (jump + "\nrackwright_jump_private_key={{ lookup('env', 'BASTION_KEY') }}", 1),
        (format!("ansible_ssh_common_args=-o 'ProxyCommand={forward} -W %h:%p'"), 1),
        (format!("ansible_ssh_common_args=-o 'ProxyCommand=env {forward} -W %h:%p'"), 3),
    ];
    for (settings, logins) in ways {
        let earlier_at_bastion = bastion.logins();
        let earlier_at_host = host.logins();
        run(&client, &format!("{hosts}{settings}"), "- ping:\n- ping:", &[]).succeeds();
        assert_eq!(bastion.logins() - earlier_at_bastion, logins, "{settings}");
        assert_eq!(host.logins() - earlier_at_host, 3, "{settings}");
    }
    run(&client, &format!("{hosts}ansible_ssh_common_args=-J core@127.0.0.1:{}", bastion.port), PING, &[])
        .exits(4)
        .says("the bastion 127.0.0.1: Permission denied");
}

#[test]
fn becomes_another_user_with_or_without_a_password() {
    let client = Folder::new();
    let host = Host::start(&client);
    let tasks = r#"
        - shell: id -un; cat; echo $WORD
          args: {stdin: fed}
          environment: {WORD: "it's"}
          register: out
          failed_when: "out.stdout_lines != ['root', 'fed', \"it's\"]"
    "#;
    let password = format!("ansible_become_password={PASSWORD}");
    let as_user = |user: &str, more: &str| {
        run(&client, &format!("h {} {more}", host.variables(user)), tasks, &["-b", "-vvv", "--private-key", "id"])
    };
    as_user("core", "").succeeds();
    as_user("core", &password).succeeds().never_says(PASSWORD);
    as_user("guarded", &password).succeeds().never_says(PASSWORD);
    as_user("guarded", "").exits(2).says("cannot become root: sudo: a password is required");
    as_user("guarded", "ansible_become_password=wrong-test-only").exits(2).says("cannot become root");
    as_user("core", "ansible_become_flags='-i -n'").succeeds();
    as_user("core", "ansible_become_method=su ansible_become_exe='sudo su -'").succeeds();
}

#[test]
fn becomes_another_user_through_su() {
    let client = Folder::new();
    let host = Host::start(&client);
    let tasks = r#"
        - shell: id -un; cat; echo only this >&2
          args: {stdin: fed}
          become: true
          become_method: su
          become_user: guarded
          become_flags: -s /bin/sh
          register: out
          failed_when: "out.stdout_lines != ['guarded', 'fed'] or out.stderr != 'only this'"
    "#;
    let as_user = |user: &str, password: &str| {
        let inventory = format!("h {} ansible_su_pass={password}", host.variables(user));
        run(&client, &inventory, tasks, &["-vvv", "--private-key", "id"])
    };
    as_user("core", PASSWORD).succeeds().never_says(PASSWORD);
    as_user("root", "unused-test-only").succeeds();
    as_user("core", "wrong-test-only").exits(2).says("cannot become guarded").says("Authentication failure");
}

#[test]
fn a_dead_or_silent_host_holds_up_no_other() {
    let client = Folder::new();
    let host = Host::start(&client);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let inventory = format!(
        "dead ansible_host=127.0.0.1 ansible_port=1\n\
         silent ansible_host=127.0.0.1 ansible_port={} ansible_timeout=1\n\
         good {}",
        silent.local_addr().unwrap().port(),
        host.variables("core")
    );
    let tasks = "- ping:\n- {command: sleep 600, timeout: 1, ignore_errors: true}\n- ping:";
    let ran = run(&client, &inventory, tasks, &["--private-key", "id"]).exits(4).says("no login within 1s");
    let (_, recap) = ran.stdout.split_once("PLAY RECAP").unwrap();
    let first_counters = |line: &str| line.split_whitespace().take(5).collect::<Vec<_>>().join(" ");
    let recap: Vec<_> = recap.lines().skip(1).take(3).map(first_counters).collect();
    assert_eq!(
        recap,
        [
            "dead : ok=0 changed=0 unreachable=1",
            "good : ok=3 changed=0 unreachable=0",
            "silent : ok=0 changed=0 unreachable=1"
        ]
    );
}

#[test]
fn hosts_that_share_a_connection_stay_within_the_servers_limit() {
    for sshd_config in ["MaxSessions 10", "MaxSessions 1"] {
        let client = Folder::new();
        let host = Host::start_with(&client, Setup { sshd_config, ..Setup::default() });
        let tasks = r#"
            - {copy: {content: "{{ inventory_hostname * item }}", dest: "~/{{ inventory_hostname }}"}, loop: [20000, 1]}
            - command: "cat ~/{{ inventory_hostname }}"
              register: read
              failed_when: read.stdout != inventory_hostname
            - {raw: "true", loop: [1, 2, 3]}"#;
        let inventory = format!("h[10:25] {} ansible_private_key_file=id", host.variables("core"));
        run(&client, &inventory, tasks, &["-f", "16"]).succeeds();
        assert_eq!(host.logins(), 1);
    }
}

#[test]
fn host_modules_work_remotely_over_one_connection() {
    let client = Folder::new();
    let host = Host::start(&client);
    let large: Vec<u8> = (0..5_000_000_u32).map(|number| (number.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    client.write("files/large", &large);
    client.write("files/small", &large[..999]);
    client.write("files/hello.sh", "#!/bin/sh\necho \"hello $1\"");
    client.write("templates/conf.j2", "host {{ inventory_hostname }}\n");
    let tasks = r#"
        - setup:
        - file: {path: "~/a b/$(touch oops)", state: directory, mode: "0750"}
        - {copy: {src: "{{ item }}", dest: "~/a b/"}, loop: [large, small, large], register: copied}
        - fetch: {src: "~/a b/large", dest: back/, flat: true}
        - {slurp: {src: "~/a b/small"}, register: small}
        - {template: {src: conf.j2, dest: /run/conf, owner: guarded, mode: "u=rw,go="}, become: true}
        - {lineinfile: {path: /run/conf, line: "it's \"quoted\" $HOME"}, become: true}
        - copy: {content: bad, dest: /run/conf, validate: "grep -q good %s"}
          become: true
          register: invalid
          ignore_errors: true
        - {stat: {path: /run/conf}, register: conf}
        - {script: hello.sh 'a b', register: script}
        - {find: {paths: "~/a b", size: 1m}, register: found}
        - {raw: echo $0; exit 3, register: raw, failed_when: raw.rc != 3}
        - {ansible.posix.sysctl: {name: kernel.ostype, value: Linux, sysctl_file: /run/sysctl.conf}, become: true}
        - wait_for: {port: "{{ ansible_port }}", timeout: 5}
        - wait_for_connection:
        - {uri: {url: "http://127.0.0.1:1/"}, register: uri, ignore_errors: true}
        - assert:
            that:
              - ansible_user_id == 'core' and ansible_lo.ipv4.address == '127.0.0.1'
              - ansible_facts.memtotal_mb > 0
              - copied.results | map(attribute='changed') == [true, true, false] and small.content | length == 1332
              - invalid is failed and conf.stat.pw_name == 'guarded' and conf.stat.mode == '0600'
              - script.stdout_lines == ['hello a b']
              - found.files | map(attribute='path') | map('basename') == ['large']
              - "'Connection refused' in uri.msg"
    "#;
    run(&client, &format!("h {}", host.variables("core")), tasks, &["--private-key", "id", "--diff"])
        .succeeds()
        .says("+it's \"quoted\" $HOME");
    assert!(std::fs::read(client.path("back/large")).unwrap() == large);
    assert_eq!(host.folder.read("run/conf"), "host h\nit's \"quoted\" $HOME\n");
    assert_eq!(host.folder.read("run/sysctl.conf"), "kernel.ostype=Linux\n");
    assert!(!host.folder.path("home/core/oops").exists());
    assert_eq!(host.logins(), 1);
}

#[test]
fn services_obey_a_real_systemd() {
    let client = Folder::new();
    let host = Host::start_with(&client, Setup { with_systemd: true, ..Setup::default() });
    let tasks = r#"
        - {command: systemctl is-active host.target, register: up, until: up.rc == 0, retries: 300, delay: 0}
        - {service: {name: sleeper, state: started, enabled: true}, loop: [1, 2], register: started}
        - wait_for: {path: /run/sleeper.log, search_regex: started, timeout: 60}
        - systemd: {name: sleeper, state: restarted, daemon_reload: true}
        - wait_for: {path: /run/sleeper.log, search_regex: 'started\nstarted', timeout: 60}
        - command: systemctl is-enabled sleeper
        - {service: {name: sleeper, state: stopped, enabled: false}, loop: [1, 2], register: stopped}
        - {command: systemctl is-active sleeper, register: active, failed_when: active.stdout != 'inactive'}
        - {service: {name: nothing, state: started}, register: missing, ignore_errors: true}
        - assert:
            that:
              - (started.results + stopped.results) | map(attribute='changed') == [true, false, true, false]
              - missing is failed
    "#;
    run(&client, &format!("h {}", host.variables("core")), tasks, &["--private-key", "id", "-b"]).succeeds();
}

#[test]
fn a_new_host_key_is_accepted_where_it_cannot_be_recorded() {
    let client = Folder::new();
    let host = Host::start(&client);
    let options = "-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=/proc/none/known_hosts";
    let inventory = format!("h {}", host.variables("core"));
    let flags = ["--private-key", "id", "--ssh-common-args", options];
    run(&client, &inventory, PING, &flags).succeeds().says("holds for this run only");
}

#[test]
fn a_remote_command_starts_and_ends_as_under_ansible() {
    let client = Folder::new();
    let host = Host::start(&client);
    let tasks = r#"
        - {shell: "sleep 45 & echo started; echo aside >&2; exit 3", timeout: 40, register: left, failed_when: false}
        - {command: no-such-program, register: missing, failed_when: false}
        - {command: pwd chdir=/nowhere, register: misplaced, failed_when: false}
        - wait_for: {port: "{{ ansible_port }}", search_regex: OpenSSH, timeout: 40}
        - debug: {msg: "{{ left.stdout }} {{ left.stderr }} {{ left.rc }} {{ missing.rc }} {{ misplaced.rc is none }}"}
    "#;
    run(&client, &format!("h {}", host.variables("core")), tasks, &["--private-key", "id"])
        .succeeds()
        .says("started aside 3 2 True");
}
