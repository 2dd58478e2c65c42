# `ansible_current_hosts` and `ansible_failed_hosts`, after one host has failed and another has ended.
- hosts: all
  gather_facts: false
  tasks:
    - fail:
      when: inventory_hostname == 'a'
    - meta: end_host
      when: inventory_hostname == 'c'
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          current: "{{ ansible_current_hosts }}"
          failed: "{{ ansible_failed_hosts }}"
          in_hostvars: "{{ hostvars.a.ansible_failed_hosts is defined }}"
