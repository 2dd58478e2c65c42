# A `rescue` that the tags leave out rescues nothing.
- hosts: all
  gather_facts: false
  tasks:
    - block:
        - fail:
          when: inventory_hostname == 'n1'
          tags: chosen
      rescue:
        - debug:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ true }}"
      tags: chosen
