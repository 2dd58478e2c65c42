- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {dest: ./file, content: "a\nb\n"}
    - blockinfile: {path: file, block: block, insertbefore: ""}
    - lineinfile: {path: file, line: line, insertbefore: ""}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ lookup('file', 'file').splitlines() | to_json }}"
