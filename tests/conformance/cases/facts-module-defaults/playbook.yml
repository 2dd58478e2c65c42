- hosts: localhost
  module_defaults:
    gather_facts: {gather_subset: ["!all", "!min", user]}
  tasks:
    - set_fact: {gathered: "{{ ansible_facts.gather_subset }}"}
    - {setup: {filter: ansible_system}, register: by_setup}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'gathered': gathered, 'by_setup': by_setup.ansible_facts.ansible_system} | to_json }}
