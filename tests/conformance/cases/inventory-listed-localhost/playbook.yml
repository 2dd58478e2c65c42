- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'name': inventory_hostname,
           'own': [own, hostvars.localhost.own]} | to_json }}
