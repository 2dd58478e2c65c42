- hosts: localhost
  gather_facts: false
  vars:
    texts: [a, A, ab, "a\n"]
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ [texts | select('regex', '(?x) a # b', match_type='fullmatch'),
          texts | select('regex', 'a|ab', match_type='fullmatch', ignorecase=true),
          texts | select('regex', 'a$', match_type='fullmatch', multiline=true)] | to_json }}
