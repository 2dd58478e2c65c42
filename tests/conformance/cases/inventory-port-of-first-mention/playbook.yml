# `host:port` counts only where the host is first named. `hostvars.get` of an unknown host is undefined.
- hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          ports: "{{ groups.one | map('extract', hostvars, 'ansible_port') | map('default', 'none') }}"
          known_host: "{{ hostvars.get('plain').inventory_hostname }}"
          unknown_host: "{{ [hostvars.get('nobody') is defined, hostvars.get('nobody', 1) | default(2)] }}"
          unknown_variable: "{{ hostvars.plain.get('nothing', 3) }}"
