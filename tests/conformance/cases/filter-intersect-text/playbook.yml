- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ [{'a': 1}] | intersect('ab') }}"}, register: tried, ignore_errors: true}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [tried.failed, ['a', 'c'] | intersect('ab')] | to_json }}"
