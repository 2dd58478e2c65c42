# An alias outranks the name that it stands for, also from `module_defaults`.
- hosts: localhost
  gather_facts: false
  tasks:
    - file: {path: by-name, dest: by-alias, state: touch}
    - file: {name: of-task, state: touch}
      module_defaults:
        file: {path: of-defaults}
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          made: "{{ ['by-name', 'by-alias', 'of-task', 'of-defaults'] | select('exists') }}"
