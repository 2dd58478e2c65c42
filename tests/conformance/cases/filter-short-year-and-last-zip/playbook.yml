- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ '24-01-15' | to_datetime('%Y-%m-%d') }}"}, register: year, ignore_errors: true}
    - {debug: {msg: "{{ [{}] | map(attribute='a') | zip([]) }}"}, register: before, ignore_errors: true}
    - {debug: {msg: "{{ [] | zip([{}] | map(attribute='a')) }}"}, register: after, ignore_errors: true}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ [year.failed, before.failed, after.failed, ('0024-01-15' | to_datetime('%Y-%m-%d')).year,
          (9000 ** 12) | round(5) | string] | to_json }}
