- hosts: localhost
  gather_facts: false
  vars:
    templates:
      - "{{ 'abc' is match('^*') }}"
      - "{{ 'abc' is search('\\b?c') }}"
      - "{{ 'abc' | regex_findall('b{,2}?') }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
