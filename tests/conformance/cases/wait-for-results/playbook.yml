# What `wait_for` returns and how it gives up.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo 'up on 8080' > log; ln -s nowhere dangling
    - {wait_for: {path: log, search_regex: 'on (?P<port>\d+)'}, register: named, ignore_errors: true}
    - {wait_for: {path: log, search_regex: down, timeout: 1}, register: no_match, ignore_errors: true}
    - {wait_for: {path: dangling, state: absent, timeout: 1}, register: dangling, ignore_errors: true}
    - {wait_for: {path: log, state: absent, timeout: 1, msg: still here}, register: stays, ignore_errors: true}
    - {wait_for: {port: 9, state: drained, timeout: 1}, register: drained, ignore_errors: true}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [named, no_match, dangling, stays, drained]
        keep: [failed, msg, state, match_groups, match_groupdict]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
