- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir parts; echo a > parts/1; echo b > parts/2
    - assemble: {src: "{{ playbook_dir }}/parts", dest: "./{{ item }}", remote_src: "{{ item }}", delimiter: '\x23\\n\r\n'}
      loop: [true, false]
    - {slurp: {src: "./{{ item }}"}, loop: [true, false], register: read}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ read.results | map(attribute='content') | map('b64decode') | to_json }}
