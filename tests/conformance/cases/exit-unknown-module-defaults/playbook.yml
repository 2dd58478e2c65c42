# Defaults for a module that does not exist are an error.
- hosts: localhost
  gather_facts: false
  module_defaults:
    comand: {chdir: /}
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ true }}"
