- hosts: a
  gather_facts: false
  tasks:
    - debug:
