# A play reads a vars file or task file as an earlier one has written it.
- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {content: "made: 1", dest: made.yml}
    - copy: {content: "- set_fact: {version: new}", dest: steps.yml}
- hosts: localhost
  gather_facts: false
  vars_files: [made.yml, listed.yml]
  tasks:
    - include_tasks: steps.yml
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [made, version, first, second] }}"
