- hosts: localhost
  gather_facts: false
  tasks:
    - shell: for name in touched edited; do echo a > $name; chmod 6755 $name; done; id -u; id -gn
      register: me
    - file: {path: touched, state: touch, owner: "{{ me.stdout_lines[0] }}"}
    - lineinfile: {path: edited, line: b, group: "{{ me.stdout_lines[1] }}"}
    - stat: {path: "{{ item }}"}
      loop: [touched, edited]
      register: seen
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ seen.results | map(attribute='stat.mode') | to_json }}
