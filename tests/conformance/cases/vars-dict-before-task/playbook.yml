# `vars` is filled before a task starts, so it lacks what the task itself adds.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact:
        in_loop: "{{ ['item', 'ansible_loop', 'at', 'own', 'ansible_search_path'] | select('in', vars) }}"
        through_own: "{{ vars.own }}"
        by_lookup: "{{ lookup('vars', 'item') }}"
      loop: [7]
      loop_control: {extended: true, index_var: at}
      vars: {own: "{{ item }}"}
    - set_fact: {grown: "{{ vars.grown | default([]) + [item] }}"}
      loop: [1, 2, 3]
    - command: echo
      register: own_result
      changed_when: "'own_result' in vars"
    - include_role: {name: inner}
      loop: [8]
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          in_loop: "{{ in_loop }}"
          through_own: "{{ through_own }}"
          by_lookup: "{{ by_lookup }}"
          grown: "{{ grown }}"
          of_include: "{{ of_include }}"
          has_uuid: "{{ has_uuid }}"
          changed: "{{ own_result.changed }}"
          names: "{{ q('varnames', '^(host)?vars$') | sort }}"
