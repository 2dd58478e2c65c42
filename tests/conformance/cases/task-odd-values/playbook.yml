# What is empty, invalid or named like a variable of the host.
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  handlers:
    - {name: regrouped, set_fact: {notified: true}}
  tasks:
    - {debug: {}, with_items: "{{ none }}", register: of_none}
    - {debug: {}, loop: [1], loop_control: {loop_var: a b}, register: bad_name}
    - {debug: {}, changed_when: , register: no_verdict}
    - {assert: {that: }, register: no_condition}
    - {add_host: {name: more}, notify: regrouped}
    - meta: flush_handlers
    - set_fact: {inventory_hostname_short: mine, group_names: [mine], playbook_dir: mine}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [of_none.results[0].item, bad_name is failed, no_verdict is failed, no_condition is failed, notified is defined, inventory_hostname_short, group_names, playbook_dir == 'mine'] }}"
