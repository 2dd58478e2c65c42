- hosts: localhost
  gather_facts: false
  roles: [b, roles/b, b]
