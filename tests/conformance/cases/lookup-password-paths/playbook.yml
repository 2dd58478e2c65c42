- hosts: localhost
  gather_facts: false
  vars:
    templates:
      - "{{ lookup('password', 'cn=admin,dc=example length=5') | length }}"
      - "{{ lookup('file', 'cn=admin,dc=example') | length }}"
      - "{{ lookup('password', 'uid=a', length=6) | length }}"
      - "{{ lookup('password', 'two words length=7') | length }}"
      - "{{ lookup('file', 'two words') | length }}"
      - "{{ lookup('password', 'path length=7 stray') | length }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
