# Where Ansible's modules do what nobody asked for, and ours do not. docs/ansible.md lists these.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir /srv/rw; cd /srv/rw; echo old > file; touch -d 2020-01-01 file; tar cf /tmp/a.tar file; echo new > file
    - unarchive: {src: /tmp/a.tar, dest: /srv/rw, keep_newer: true}
      register: kept
      failed_when: kept is changed
    - unarchive: {src: /tmp/a.tar, dest: /srv/rw}
      check_mode: true
      register: checked
      failed_when: checked is not changed
    - command: grep new /srv/rw/file

    - user: {name: rwann, home: /srv/rw/deep/ann, umask: "077"}
    - shell: test "$(stat -c %a /srv/rw/deep/ann)" = 700

    - known_hosts: {path: /srv/rw/known, name: a.test, key: "a.test ssh-ed25519 AAAA\na.test ssh-rsa BBBB"}
    - known_hosts: {path: /srv/rw/known, name: a.test, key: "@cert-authority *.test ssh-ed25519 CCCC"}
    - shell: test "$(cut -d' ' -f3 /srv/rw/known | xargs)" = 'AAAA BBBB ssh-ed25519'
