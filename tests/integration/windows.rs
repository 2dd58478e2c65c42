//! The Windows modules, on PowerShell for Linux behind a real sshd.

use crate::support::Folder;
use crate::support::host::Host;

#[test]
fn modules_work_whether_the_shell_is_powershell_or_cmd() {
    let client = Folder::new();
    let host = Host::start(&client);
    let inventory = format!(
        "ps {} ansible_shell_type=powershell\ncmd {} ansible_shell_type=cmd",
        host.variables("Administrator"),
        host.variables("capi")
    );
    client.write("files/binary", (0..=255).cycle().take(200_000).collect::<Vec<u8>>());
    client.write("templates/conf.j2", "a\n{{ inventory_hostname }}\n");
    let tasks = r#"
        - set_fact: {odd: "it's \"é\" $env:PATH & %PATH% `; a\\", dir: "/run/{{ inventory_hostname }} [1]"}
        - {win_ping: {data: "{{ odd }}"}, register: ping}
        - {raw: "Write-Output (1 + 2); exit 4", register: raw, failed_when: raw.rc != 4}
        - {win_command: {argv: [printf, "%s|", "{{ odd }}", ""]}, register: argv}
        - win_shell: "$env:WORD; Write-Error oops"
          environment: {WORD: "{{ odd }}"}
          register: shell
          failed_when: shell.rc != 1
        - {win_copy: {src: binary, dest: "{{ dir }}/"}, register: copied}
        - {win_template: {src: conf.j2, dest: "{{ dir }}/conf"}, loop: [1, 2], register: templated}
        - {win_file: {path: "{{ dir }}/binary", state: absent}, when: inventory_hostname == 'cmd'}
        - {win_stat: {path: "{{ dir }}/binary"}, register: stat}
        - {command: id, register: posix, ignore_errors: true}
        - setup:
        - {debug: {msg: "{{ ansible_domain | default('') }}"}, register: ungathered, ignore_errors: true}
        - assert:
            that:
              - "'`ansible_domain` is not supported on Windows' in ungathered.msg"
              - ping.ping == odd and raw.stdout_lines == ['3'] and argv.stdout == odd ~ '||'
              - shell.stdout_lines == [odd] and 'oops' in shell.stderr and 'CLIXML' not in shell.stderr
              - templated.results | map(attribute='changed') == [true, false]
              - stat.stat.checksum == copied.checksum if inventory_hostname == 'ps' else not stat.stat.exists
              - "'the host is Windows' in posix.msg"
    "#;
    let playbook = client.playbook_on("all", tasks);
    client
        .rackwright(&["run", playbook, "-i", &client.write("hosts", inventory), "--private-key", "id", "-v"])
        .succeeds();
    assert_eq!(host.folder.read("run/cmd [1]/conf"), "a\r\ncmd\r\n");
}
