- hosts: localhost
  gather_facts: false
  vars: {allowed: [a, b]}
  tasks:
    - validate_argument_spec: {argument_spec: {x: "{{ item[0] }}"}, provided_arguments: {x: "{{ item[1] }}"}}
      loop:
        - [{"choices": [1, 2]}, 1]
        - [{"type": "int", "choices": [1, 2]}, "1"]
        - [{"type": "string"}, "a"]
        - [{"required": true, "default": 1}, 1]
        - [{"type": "dict", "apply_defaults": true, "options": {"a": {"required": true}}}, null]
        - [{"type": "dict", "options": {"a": {"choices": ["a"], "default": "b"}}}, {}]
        - [{"type": "str", "elements": "str"}, "a"]
        - [{"type": "bytes"}, "1Kb"]
        - [{"type": "bytes"}, "1KB"]
        - [{"type": "bits"}, "1Kb"]
        - [{"choices": ["yes", "no"]}, true]
        - [{"choices": ["yes", "on"]}, true]
        - [{"type": "int"}, "1.0"]
        - [{"type": "int"}, "1.5"]
        - [{"type": "dict"}, "{'a': 1}"]
        - [{"type": "list", "choices": ["a", "b"]}, "a,b"]
        - [{"type": "list"}, {"a": 1}]
        - [{"type": "list", "elements": "int", "choices": [1]}, ["1"]]
        - [{"type": "raw", "options": {"a": {"required": true}}}, {}]
      register: checked
      ignore_errors: true
    - import_role: {name: r}
      vars: {x: c}
      ignore_errors: true
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'failed': checked.results | map(attribute='failed')} | to_json }}
