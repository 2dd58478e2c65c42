- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p tree/inner; echo a > tree/f; echo b > tree/inner/g
    - copy: {src: "{{ playbook_dir }}/tree", dest: ./tree/inner}
    - {copy: {src: tree, dest: ./absent/copy, remote_src: true}, ignore_errors: true}
    - {copy: {src: tree/f, dest: ./made/copy/, remote_src: true}}
    - {copy: {src: tree, dest: ./made/too/copy/, remote_src: true}}
    - shell: find tree | LC_ALL=C sort
      register: found
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ found.stdout_lines | to_json }}
