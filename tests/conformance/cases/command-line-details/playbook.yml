- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo {1..2} $0
      register: of_setting
    - shell: echo $0
      vars: {ansible_shell_executable: /bin/sh}
      register: of_variable
    - shell: printf '%s\n' 'a\=b' 'c\=d=e'
      register: escaped
    - shell: "echo a\tchdir=/"
      register: tab
    - shell: |
        echo a \
          b
        cat <<END
         one
          two
        END
      register: lines
    - command: {argv: [printf, "<%s>", null]}
      register: null_word
    - command: printf 'a\377b'
      register: binary
      ignore_errors: true
    - raw: "true"
      check_mode: true
      register: raw
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'printed': [of_setting, of_variable, escaped, tab, lines, null_word] | map(attribute='stdout'),
           'lines': lines.cmd,
           'failed': binary.failed,
           'raw': [raw.skipped, raw.rc is defined]} | to_json }}
