# The values of a `#jinja2:` header are Python, and are not converted.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {text: "{{ lookup('template', '1.j2') }}"}
      ignore_errors: true
      register: r1
    - set_fact: {text: "{{ lookup('template', '2.j2') }}"}
      ignore_errors: true
      register: r2
    - set_fact: {text: "{{ lookup('template', '3.j2') }}"}
      ignore_errors: true
      register: r3
    - set_fact: {text: "{{ lookup('template', '4.j2') }}"}
      ignore_errors: true
      register: r4
    - set_fact: {text: "{{ lookup('template', '5.j2') }}"}
      ignore_errors: true
      register: r5
    - set_fact: {text: "{{ lookup('template', '6.j2') }}"}
      ignore_errors: true
      register: r6
    - set_fact: {text: "{{ lookup('template', '7.j2') }}"}
      ignore_errors: true
      register: r7
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          failed_1: "{{ r1 is failed }}"
          failed_2: "{{ r2 is failed }}"
          failed_3: "{{ r3 is failed }}"
          failed_4: "{{ r4 is failed }}"
          failed_5: "{{ r5 is failed }}"
          failed_6: "{{ r6 is failed }}"
          failed_7: "{{ r7 is failed }}"
          text: "{{ text }}"
