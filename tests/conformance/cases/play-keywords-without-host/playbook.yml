# A play's own keywords see no inventory variable, and a run_once result reaches hosts outside its include.
- hosts: all
  gather_facts: false
  serial: "{{ size | default(3) }}"
  order: reverse_sorted
  remote_user: "{{ ansible_user | default('deploy') }}"
  tasks:
    - include_tasks: once.yml
      when: inventory_hostname == 'n2'
    - set_fact: {seen: "{{ [ansible_user, ansible_ssh_host, ansible_timeout] }}"}
    - set_fact: {delegated: "{{ ansible_host }}"}
      delegate_to: n1
    - meta: end_batch
      when: inventory_hostname == 'n1'
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [ansible_play_batch, ansible_play_hosts, by, seen, delegated] }}"
