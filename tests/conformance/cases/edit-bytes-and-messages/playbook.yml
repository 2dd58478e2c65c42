# Edits keep bytes and line ends, and say what they did.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir t; cd t; printf 'a=\351\nb\r\nc' > mixed; cp mixed latin; cp mixed block; printf 'x\ny\nk\n' > first
    - copy: {content: "caf\xe9 {{ '{{' }} 1 }}\n", dest: page.j2}
    - {replace: {path: t/mixed, regexp: ^c, replace: é}, register: in_bytes, ignore_errors: true}
    - {replace: {path: t/latin, regexp: é, replace: ü, encoding: latin-1}, register: decoded, ignore_errors: true}
    - {blockinfile: {path: t/block, block: é, insertafter: ^b, mode: "0600"}, register: block, ignore_errors: true}
    - {blockinfile: {path: t/latin, state: absent}, register: no_block, ignore_errors: true}
    - {blockinfile: {path: t/none, state: absent}, register: no_file, ignore_errors: true}
    - {blockinfile: {path: t/sub/new, block: x, create: true}, register: created, ignore_errors: true}
    - {lineinfile: {path: t/first, line: x, mode: "0600"}, register: only_mode, ignore_errors: true}
    - {lineinfile: {path: t/first, line: k, insertafter: ^x, firstmatch: true}, register: first_match, ignore_errors: true}
    - {lineinfile: {path: t/first, line: k, insertafter: ^x, firstmatch: true}, register: first_match_again, ignore_errors: true}
    - {lineinfile: {path: t/first, search_string: k, state: absent}, register: removed, ignore_errors: true}
    - {lineinfile: {path: t, line: x}, register: folder, ignore_errors: true}
    - {replace: {path: t/none, regexp: x}, register: missing, ignore_errors: true}
    - template: {src: page.j2, dest: t/wide, output_encoding: utf-16, newline_sequence: "\r\n"}
    - template: {src: page.j2, dest: t/narrow, output_encoding: windows-1252}
    - shell: cd t; for f in mixed latin block first sub/new wide narrow; do base64 -w0 $f; echo; done
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [in_bytes, decoded, block, no_block, no_file, created, only_mode, first_match, first_match_again,
          removed, folder, missing]
        keep: [changed, failed, msg, rc, found]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
