- hosts: all
  gather_facts: false
  any_errors_fatal: true
  vars:
    ansible_connection: "{{ 'local' if inventory_hostname == 'here' else 'ssh' }}"
    # Nothing listens there.
    ansible_host: 127.0.0.1
    ansible_port: 1
  tasks:
    - command: "true"
      ignore_unreachable: true
    - debug:
