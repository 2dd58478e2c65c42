# The playbook before this one has lost a host, so this one does not start.
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ true }}"
