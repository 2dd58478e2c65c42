//! What only root can do to a file: its owner, and its SELinux context, with the real `chcon` and `stat`. No policy is
//! loaded: the files that say so are stand-ins.

use crate::support::{BINARY, Folder, Ran};

const WITH_SELINUX: &str = r#"set -e
mount -t tmpfs none /sys/fs; mkdir /sys/fs/selinux; echo 1 > /sys/fs/selinux/enforce
printf '#!/bin/sh\necho system_u:object_r:default_t:s0\n' > matchpathcon; chmod +x matchpathcon
echo old > page; chcon user_u:object_r:etc_t:s0:c1,c2 page
PATH=$PWD:$PATH exec "$@""#;

const TASKS: &str = r#"
    - {file: {path: page, setype: httpd_sys_content_t}, check_mode: true, register: checked}
    - {file: {path: page, setype: httpd_sys_content_t}, register: first}
    - {file: {path: page, setype: httpd_sys_content_t}, register: second}
    - {copy: {content: new, dest: page}, register: rewritten}
    - {lineinfile: {path: page, line: x, seuser: _default, selevel: s0}}
    - {command: stat -c %C page, register: left}
    - debug:
        msg: "{{ checked.changed }} {{ first.changed }} {{ second.changed }} {{ rewritten.secontext | default('-') }}"
    - debug: {msg: "left {{ left.stdout }}"}
"#;

#[test]
fn a_context_is_set_part_by_part_and_outlives_new_content() {
    let folder = Folder::new();
    let arguments = ["--mount", "sh", "-c", WITH_SELINUX, "sh", BINARY, "run", folder.playbook(TASKS)];
    Ran::of(&mut folder.command("unshare", &arguments))
        .succeeds()
        .says("True True False user_u:object_r:httpd_sys_content_t:s0:c1,c2")
        .says("left system_u:object_r:httpd_sys_content_t:s0\"");
}

#[test]
fn a_host_without_selinux_passes_over_a_context() {
    let folder = Folder::new();
    folder.write("page", "old");
    let play = folder.playbook("- file: {path: page, setype: httpd_sys_content_t}");
    let without = r#"mount -t tmpfs none /sys/fs && exec "$@""#;
    let arguments = ["--mount", "sh", "-c", without, "sh", BINARY, "run", play];
    Ran::of(&mut folder.command("unshare", &arguments)).succeeds().says("changed=0");
}

/// The modes are those that ansible-core 2.19.15 left. No recorded case has this, since it takes root.
#[test]
fn a_new_owner_clears_the_set_id_bits_unless_the_mode_has_them() {
    let tasks = r#"
        - shell: for name in owned edited with-mode; do echo a > $name; chmod 6755 $name; done
        - file: {path: owned, owner: "65534"}
        - lineinfile: {path: edited, line: b, group: "65534"}
        - file: {path: with-mode, owner: "65534", mode: "6755"}
        - {command: stat -c %a owned edited with-mode, register: modes}
        - debug: {msg: "left {{ modes.stdout_lines | join(' ') }}"}
    "#;
    Folder::new().run_tasks(tasks, &[]).succeeds().says("left 755 755 6755");
}
