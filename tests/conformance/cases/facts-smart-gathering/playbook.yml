# `gathering = smart` spares a host that `gather_facts` has met, even with a filter. `setup` does not count.
- hosts: all
  gather_facts: false
  tasks:
    - setup: {gather_subset: ["!all", "!min"]}
      when: inventory_hostname == 'a'
    - gather_facts: {filter: ansible_user_id, gather_subset: [min]}
      when: inventory_hostname == 'b'
- hosts: all
  gather_subset: [min]
  tasks:
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result:
          gathered_again: "{{ 'hostname' in ansible_facts }}"
          mark: "{{ ansible_facts._ansible_facts_gathered }}"
          is_variable: "{{ _ansible_facts_gathered is defined }}"
