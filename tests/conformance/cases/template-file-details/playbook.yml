- hosts: localhost
  gather_facts: false
  vars: {lines: "a\nb", data: {a: [x, true, null]}}
  tasks:
    - template: {src: "{{ item }}.j2", dest: "./{{ item }}"}
      loop: [about, lone, header]
    - template: {src: "{{ item }}.j2", dest: "./{{ item }}", newline_sequence: "\r\n"}
      loop: [values, plain]
    - slurp: {src: "./{{ item }}"}
      loop: [about, lone, header, values, plain]
      register: written
    - set_fact: {needs_extension: "{{ lookup('template', 'loops.j2') }}"}
      register: refused
      ignore_errors: true
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'written': written.results | map(attribute='content') | map('b64decode'),
           'looked_up': query('template', 'about.j2', 'empty.j2', 'plain.j2'),
           'refused': refused.failed} | to_json }}
