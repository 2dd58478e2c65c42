- hosts: localhost
  gather_facts: false
  vars: {name_of_play: outer}
  tasks:
    - include_tasks: "{{ name_of_play }}.yml"
      loop: [1]
    - include_tasks: "{{ item }}.yml"
      loop: [outer]
    - set_fact: {name_of_host: outer}
    - include_tasks: "{{ name_of_host }}.yml"
    - include_tasks: "{{ name_of_host }}.yml"
      loop: [1]
    - debug:
