# From a role's subfolder, an include finds the file in `tasks` first, and an import the one beside it.
- hosts: localhost
  gather_facts: false
  roles: [nested]
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ ran }}"
