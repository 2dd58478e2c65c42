- hosts: localhost
  gather_facts: false
  port: 99
  tasks:
    - set_fact: {local: "{{ ansible_port | default('none') }}"}
    - set_fact: {over_ssh: "{{ ansible_port | default('none') }}"}
      vars: {ansible_connection: ssh}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [local, over_ssh] | to_json }}"
