# Python's other literals, and what only looks like one.
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ query('vars', *query('varnames', '^v_') | sort) }}"
