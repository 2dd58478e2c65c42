- hosts: localhost
  gather_facts: false
  vars: {ports: [1, 2]}
  tasks:
    - set_fact: {text: "{{ lookup('template', item ~ '.j2') }}"}
      loop:
        - macro-appends
        - include-appends
        - exports
        - loop-unnamed
        - loop-named
        - leading-slash
        - parent-folder
        - first-defined
        - undefined-name
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ dict(names | zip(texts)) | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: "{{ rendered.results | map(attribute='item') }}"
        texts: "{{ rendered.results | map(attribute='ansible_facts.text', default='fails') }}"
