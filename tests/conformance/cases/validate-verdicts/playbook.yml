# What `validate` is given, and what a refusal leaves and says.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir t; echo old > t/a.conf; chmod 640 t/a.conf; ln -s a.conf t/link
    - {copy: {content: "new\n", dest: t/b.yml, validate: "sh -c 'case $0 in *.yml) ;; *) exit 1;; esac' %s"}, register: extension, ignore_errors: true}
    - {copy: {content: "new\n", dest: t/a.conf, validate: "sh -c 'echo said; echo why >&2; exit 3' %s"}, register: refused, ignore_errors: true}
    - {lineinfile: {path: t/a.conf, line: x, validate: "sh -c 'printf why >&2; exit 4' %s"}, register: line_refused, ignore_errors: true}
    - {copy: {content: "old\n", dest: t/a.conf, validate: "false %s"}, register: unchanged, ignore_errors: true}
    - {copy: {content: "new\n", dest: t/a.conf, validate: "true"}, register: no_placeholder, ignore_errors: true}
    - {copy: {content: "new\n", dest: t/link, validate: "grep -q new %s"}, register: link_replaced, ignore_errors: true}
    - shell: cd t && find . -mindepth 1 -printf '%p %y %m %l\n' | sort; cat a.conf
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [extension, refused, line_refused, unchanged, no_placeholder, link_replaced]
        keep: [changed, failed, msg, exit_status, stdout, stderr]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
