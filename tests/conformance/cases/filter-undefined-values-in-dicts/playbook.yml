- hosts: localhost
  gather_facts: false
  vars:
    broken: {a: "{{ missing }}"}
    out:
      added: "{{ ({'a': 1} | combine({'b': missing})).keys() | default('undefined') }}"
      overridden: "{{ {'a': missing} | combine({'a': 1}) | default('undefined') }}"
      beside: "{{ ({'a': missing} | combine({'b': 1})).b | default('undefined') }}"
      onto_nothing: "{{ ({} | combine({'a': missing, 'b': 1})).b | default('undefined') }}"
      omitted: "{{ {'a': 1} | combine({'b': omit}) | length }}"
      sorted: "{{ {'a': missing} | dictsort | length | default('undefined') }}"
      looked_up: "{{ query('dict', {'a': missing}) | length | default('undefined') }}"
      of_a_variable: "{{ (broken | combine({'b': 1})).b | default('undefined') }}"
      deeper: "{{ ({'c': broken} | combine({'b': 1})).b | default('undefined') }}"
      rounded: "{{ [1500000 ** 4 + 51, 250, 350, -250, -251, 49, 7] | map('round', -2) }}"
  tasks:
    - copy: {dest: "{{ lookup('env', 'OUT_DIR') }}/out.json", content: "{{ out | to_json }}"}
