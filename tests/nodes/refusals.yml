- hosts: localhost
  gather_facts: false
  tasks:
    - raw: tar -P -cf /tmp/out.tar ../etc/passwd
    - user: {name: --help}
      register: refused
      failed_when: refused.msg is not search("must not be empty or start with")
    - group: {name: "a:b"}
      register: refused
      failed_when: refused.msg is not search("must not hold")
    - user: {name: rwann, password: "a\nb"}
      register: refused
      failed_when: refused.msg is not search("single line")
    - apt: {name: -oa=b}
      register: refused
      failed_when: refused.msg is not search("must not be empty or start with")
    - apt: {name: bash-}
      register: refused
      failed_when: refused.msg is not search("invalid package spec")
    - dnf: {name: --nogpgcheck}
      register: refused
      failed_when: refused.msg is not search("must not be empty or start with")
    - package: {name: a, enablerepo: b}
      register: refused
      failed_when: refused.msg is not search("has no argument")
    - authorized_key: {user: root, key: ssh-rsa AAAA, comment: "a\nssh-rsa BBBB"}
      register: refused
      failed_when: refused.msg is not search("single line")
    - cron: {name: a, job: "a\n* * * * * b"}
      register: refused
      failed_when: refused.msg is not search("single line")
    - mount: {path: /a, src: "a\nb", fstype: c, state: present}
      register: refused
      failed_when: refused.msg is not search("single line")
    - hostname: {name: "a b"}
      register: refused
      failed_when: refused.msg is not search("is no host name")
    - timezone: {name: ../../../etc/passwd}
      register: refused
      failed_when: refused.msg is not search("is not available")
    - unarchive: {src: /tmp/out.tar, dest: /tmp, remote_src: true}
      register: refused
      failed_when: refused.msg is not search("contains '..'")
