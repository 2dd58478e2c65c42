- hosts: localhost
  gather_facts: false
  vars: {ports: [1, 2]}
  tasks:
    - set_fact: {text: "{{ lookup('template', item ~ '.j2') }}"}
      loop:
        - colons
        - no-break-space
        - raw-line-end
        - letters
        - sign-after-test
        - block-in-macro
        - leading-zero
        - bare-point
        - chained-tests
        - comma-in-macro
        - comma-in-for
        - argument-twice
        - block-twice
        - other-block-ended
        - caller-unused
        - loop-not-recursive
        - attribute-of-dict
        - namespace
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ dict(names | zip(texts)) | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: "{{ rendered.results | map(attribute='item') }}"
        texts: "{{ rendered.results | map(attribute='ansible_facts.text', default='fails') }}"
