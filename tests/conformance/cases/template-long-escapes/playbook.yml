- hosts: localhost
  gather_facts: false
  vars:
    faulty: >-
      {% set text = 'C:\Users' %}{{ text }}
    fine: >-
      {% set text = '\U00000027\U0001F600!\\U00000041' %}{{ text }} {{ '\U00000041' }}
  tasks:
    - {debug: {msg: "{{ faulty }}"}, register: tried, ignore_errors: true}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [tried.failed, fine] | to_json }}"
