# Each task builds on an earlier one, which a plan has to foresee.
- hosts: localhost
  gather_facts: false
  tasks:
    - package: {name: rw-app}
    - apt: {name: [rw-lib, rw-tool]}
    - group: {name: rwstaff}
    - user: {name: rwann, groups: rwstaff, password: $1$salt$abcdefghijklmnopqrstuv}
      register: ann
    - user: {name: rwann, shell: /bin/bash, password_expire_max: 90}
    - authorized_key: {user: rwann, key: ssh-ed25519 AAAA one}
    - authorized_key: {user: rwann, key: ssh-ed25519 BBBB two}
    - known_hosts: {path: "{{ ann.home }}/.ssh/known_hosts", name: a.test, key: a.test ssh-ed25519 AAAA, hash_host: true}
    - cron: {user: rwann, name: one, job: "true"}
    - cron: {user: rwann, name: two, job: "false"}
    - mount: {path: /srv/data, src: none, fstype: tmpfs, state: mounted}
    - unarchive: {src: app.tgz, dest: /srv/data, owner: rwann}
    - ini_file: {path: /srv/data/app.ini, section: main, option: user, value: "{{ ann.name }}"}
    - timezone: {name: Asia/Tokyo}
    - hostname: {name: node1}
    - getent: {database: passwd, key: root}
    - assert: {that: ["getent_passwd.root[1] == '0'", ansible_hostname == 'node1']}
