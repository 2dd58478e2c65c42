- hosts: localhost
  gather_facts: false
  vars:
    templates:
      - "{{ ansible_playbook_python is abs }}"
      - "{{ ansible_playbook_python is file }}"
      - "{{ ansible_python_interpreter is abs }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
