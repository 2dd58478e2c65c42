# password keeps its folder private and honours a seed; ini has defaults and references, and needs its section.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {made: "{{ lookup('password', 'kept/new length=9') | length }}"}
    - stat: {path: "{{ playbook_dir }}/kept"}
      register: folder
    - set_fact: {never: "{{ lookup('ini', 'path', file='site.ini', section='absent') }}"}
      register: absent
      ignore_errors: true
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          length: "{{ made }}"
          mode: "{{ folder.stat.mode }}"
          seeded: "{{ lookup('password', '/dev/null seed=leaf1') }}"
          seeded_digits: "{{ lookup('password', '/dev/null chars=digits,,x length=12 seed=7') }}"
          absent_section: "{{ absent is failed }}"
          values: "{{ query('ini', 'path', 'LOAD', 'other', file='site.ini', section='db') }}"
          inherited: "{{ lookup('ini', 'root section=empty file=site.ini') }}"
