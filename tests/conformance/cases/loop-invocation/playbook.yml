# A module's results in a loop tell its arguments. Those of a single task, or of a control module, do not.
- hosts: localhost
  gather_facts: false
  tasks:
    - stat: {path: "/no/{{ item }}"}
      loop: [a, b, c]
      when: item != 'b'
      register: looked
    - command: "test {{ item }} = 1"
      loop: [1, 2]
      register: ran
      ignore_errors: true
    - stat: {path: /no}
      register: single
    - debug:
      loop: [1]
      register: told
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          paths: "{{ looked.results | map(attribute='invocation.module_args.path', default='none') }}"
          commands: "{{ ran.results | map(attribute='invocation.module_args._raw_params') }}"
          single: "{{ 'invocation' in single }}"
          told: "{{ 'invocation' in told.results[0] }}"
