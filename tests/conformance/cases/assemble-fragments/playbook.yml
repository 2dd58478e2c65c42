# Fragments are joined in the order of their names.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p parts/sub t; printf b > parts/2; echo a > parts/1; echo h > parts/.h; echo c > parts/3.bak
    - {assemble: {src: parts, dest: t/all, delimiter: "--", mode: "0600"}, register: all, ignore_errors: true}
    - {assemble: {src: parts, dest: t/all, delimiter: "--"}, register: again, ignore_errors: true}
    - {assemble: {src: parts, dest: t/some, regexp: '^.?\w$', ignore_hidden: true, remote_src: false}, register: some, ignore_errors: true}
    - {assemble: {src: none, dest: t/none}, register: missing, ignore_errors: true}
    - shell: cat t/all t/some
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [all, again, some, missing]
        keep: [changed, failed, checksum, mode]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
