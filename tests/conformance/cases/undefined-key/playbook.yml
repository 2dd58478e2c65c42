- hosts: localhost
  gather_facts: false
  vars:
    ports: [1]
    table: {a: 1}
    broken: "{{ missing }}"
    templates:
      - "{{ ports[missing] | default('x') }}"
      - "{{ table[missing] | default('x') }}"
      - "{{ table[table.absent] is defined }}"
      - "{{ hostvars[missing].a | default('x') }}"
      - "{{ missing[missing] | default('x') }}"
      - "{{ broken[missing] | default('x') }}"
      - "{{ table[missing | default('b')] | default('x') }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
