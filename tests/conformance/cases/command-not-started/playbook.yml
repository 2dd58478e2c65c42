# Commands that cannot or need not start, and how a line is split.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo 'echo x' > plain; cp plain bare; chmod +x bare; ln -s nowhere dangling; mkdir sub; touch sub/mark
    - {command: pwd chdir=nowhere, register: bad_folder, ignore_errors: true}
    - {shell: pwd chdir=nowhere creates=/, register: bad_folder_first, ignore_errors: true}
    - {command: no-such-program x, register: no_program, ignore_errors: true}
    - {command: ./plain, register: not_executable, ignore_errors: true}
    - {command: ./bare, register: no_interpreter, ignore_errors: true}
    - {command: sh -c 'exit 127', register: own_127, ignore_errors: true}
    - {command: echo ran creates=dangling, register: dangling, ignore_errors: true}
    - {command: echo ran chdir=sub creates=m*, register: inside, ignore_errors: true}
    - {command: echo ran removes=gone, check_mode: true, register: checked, ignore_errors: true}
    - {command: {cmd: 'printf %s, "a\$b" a\ b "" #c'}, register: words, ignore_errors: true}
    - {command: {cmd: wc -c, stdin: ""}, register: empty_input, ignore_errors: true}
    - {command: "echo ~no-such-user/x ${NO_SUCH_NAME}", register: unknown_user, ignore_errors: true}
    - {shell: {argv: [echo, "a  b"]}, register: shell_words, ignore_errors: true}
    - {shell: (sleep 0.2; echo late) & echo early, register: late_output, ignore_errors: true}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [bad_folder, bad_folder_first, no_program, not_executable, no_interpreter, own_127, dangling, inside,
          checked, words, empty_input, unknown_user, shell_words, late_output]
        keep: [changed, failed, rc, msg, stdout, cmd]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
