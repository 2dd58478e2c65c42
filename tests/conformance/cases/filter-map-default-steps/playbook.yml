- hosts: localhost
  gather_facts: false
  vars:
    ports: [{link: {mtu: 9000}}, {link: {}}, {}]
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ [ports | map(attribute='link.mtu', default={'mtu': 1500}),
          ports | map(attribute='link.mtu', default=0)] | to_json }}
