- hosts: localhost
  gather_facts: false
  tasks:
    - include_vars: {dir: group}
      register: below_vars
      ignore_errors: true
    - include_vars: {dir: vars/group}
    - include_role: {name: r}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'first_found': lookup('first_found', ['x.yml', 'y.yml']) | basename,
           'wild_folder': query('fileglob', 'fil*/x.yml'),
           'in_folder': query('fileglob', 'group/*.yml', 'vars/group/*.yml') | map('basename'),
           'password': lookup('password', '/dev/null chars=a', length=5),
           'below_vars': below_vars.failed,
           'loaded': [of_play, of_role]} | to_json }}
