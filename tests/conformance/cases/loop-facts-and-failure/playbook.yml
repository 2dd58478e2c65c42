# Each item sees the facts of those before it, and a loop that fails keeps none.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {sum: "{{ sum | default(0) + 6 // item }}"}
      loop: [1, 0, 2]
      register: divided
      ignore_errors: true
    - set_fact: {count: "{{ count | default(0) + 1 }}"}
      loop: [a, b, c]
      when: count | default(0) < 2
    - set_fact: {labelled: true}
      loop: [a]
      loop_control: {label: "{{ absent }}"}
      ignore_errors: true
    - {debug: {}, loop: "{{ {'a': 1} }}", register: of_map, ignore_errors: true}
    - {debug: {}, loop: text, register: of_text, ignore_errors: true}
    - {debug: {}, loop: 5, when: false, register: of_number, ignore_errors: true}
    - {debug: {}, loop: "{{ none }}", register: of_none, ignore_errors: true}
    - {debug: {}, loop: , register: of_nothing}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [sum is defined, divided.results[2].ansible_facts, count, labelled is defined, [of_map, of_text, of_number, of_none, of_nothing] | map(attribute='failed') | list] }}"
