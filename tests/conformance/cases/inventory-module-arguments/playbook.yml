# `add_host` and `group_by` convert nothing to text, and take several names of one argument.
- hosts: localhost
  gather_facts: false
  tasks:
    - group_by: {key: 5}
      ignore_errors: true
      register: r1
    - group_by: {key: true}
      ignore_errors: true
      register: r2
    - group_by: {key: x, parents: [4]}
      ignore_errors: true
      register: r3
    - group_by: key=6
      ignore_errors: true
      register: r4
    - group_by: {key: y, parents: "p,q"}
      ignore_errors: true
      register: r5
    - add_host: {name: a, groups: 5}
      ignore_errors: true
      register: r6
    - add_host: {name: b, groups: [5]}
      ignore_errors: true
      register: r7
    - add_host: {name: c, hostname: other, host: third, groups: g1, groupname: g2, group: g3}
      ignore_errors: true
      register: r8
    - add_host: {host: d, groups: [g4, g4, " g5"]}
      ignore_errors: true
      register: r9
    - add_host: {name: "{{ item }}"}
      loop: ['h1:22', '[::1]:33', 'fe80::1', 'h2:0', 'a b:5', 'h3:99999', '[h4]:5', 'h5:']
      register: with_ports
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          failed_1: "{{ r1 is failed }}"
          failed_2: "{{ r2 is failed }}"
          failed_3: "{{ r3 is failed }}"
          failed_4: "{{ r4 is failed }}"
          failed_5: "{{ r5 is failed }}"
          failed_6: "{{ r6 is failed }}"
          failed_7: "{{ r7 is failed }}"
          failed_8: "{{ r8 is failed }}"
          failed_9: "{{ r9 is failed }}"
          parents: "{{ r5.parent_groups }}"
          several: "{{ r8.add_host }}"
          repeated: "{{ r9.add_host }}"
          ports: "{{ with_ports.results | map(attribute='add_host') }}"
