- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'w[0-1]': query('inventory_hostnames', 'w[0-1]'),
           'w[1-]': query('inventory_hostnames', 'w[1-]'),
           'w[0:-1]': query('inventory_hostnames', 'w[0:-1]'),
           'w[-1]': query('inventory_hostnames', 'w[-1]'),
           'w[-2:]': query('inventory_hostnames', 'w[-2:]'),
           'w[1:]': query('inventory_hostnames', 'w[1:]')} | to_json }}
