- hosts: localhost
  gather_facts: false
  vars: {both: "a,z", ran: []}
  tasks:
    - set_fact: {ran: "{{ ran + ['text'] }}"}
      tags: z, a
    - set_fact: {ran: "{{ ran + ['item'] }}"}
      tags: ["a,z"]
    - set_fact: {ran: "{{ ran + ['template'] }}"}
      tags: "{{ both }}"
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'ran': ran} | to_json }}
      tags: always
