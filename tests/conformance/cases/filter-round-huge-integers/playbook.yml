# An integer of any size is rounded exactly, with a tie going to the even multiple.
- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ [9000 ** 12, 10 ** 40 + 15, 10 ** 40 + 25, -(10 ** 40) - 15, -25, -35, 14]
          | map('round', -1) | map('string') | to_json }}
