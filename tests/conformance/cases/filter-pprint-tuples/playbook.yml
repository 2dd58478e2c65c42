# `pprint` breaks a long tuple into lines, but not a list.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {a: "{{ 'a' * 30 }}", words: "{{ 'a b ' * 30 }}"}
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          flat: "{{ (a, a, a) | pprint }}"
          nested: "{{ ((a, a, a),) | pprint }}"
          of_list: "{{ ([a, a, a], 1) | pprint }}"
          in_list: "{{ [(a, a, a), 1] | pprint }}"
          of_text: "{{ (words, 1, (words,)) | pprint }}"
          around_the_width: "{{ [(('x' * 72, 1) | pprint), (('x' * 74, 1) | pprint), (('x ' * 38,) | pprint), (('x ' * 37,) | pprint)] }}"
