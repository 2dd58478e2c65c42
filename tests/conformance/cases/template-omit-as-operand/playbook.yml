- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ omit[1:] }}"}, register: sliced, ignore_errors: true}
    - {debug: {msg: "{{ omit | combine({'a': 1}) }}"}, register: combined, ignore_errors: true}
    - {debug: {msg: "{{ 'plain' % omit }}"}, register: formatted, ignore_errors: true}
    - {debug: {msg: "{{ '%(a)s' % omit }}"}, register: by_name, ignore_errors: true}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [sliced, combined, formatted, by_name] | map(attribute='failed') | to_json }}"
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-pair.json"
        content: "{{ dict([[omit, omit], ['a', 1]]) }}"
