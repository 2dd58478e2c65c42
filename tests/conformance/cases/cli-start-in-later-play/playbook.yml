# A play before the start gathers no facts.
- hosts: localhost
  gather_subset: [min]
  tasks:
    - debug:
- hosts: localhost
  gather_facts: false
  tasks:
    - fail:
    - name: start
      debug:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ ansible_system is defined }}"
