- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {address: "{{ ansible_host }}"}
- hosts: 127.0.0.1
  gather_facts: false
  tasks:
    - set_fact: {delegated: 1}
      delegate_to: "::1"
      delegate_facts: true
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'name': inventory_hostname,
           'address': address,
           'delegated': [delegated is defined, hostvars['127.0.0.1'].address]} | to_json }}
