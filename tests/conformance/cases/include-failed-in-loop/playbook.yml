# An include that cannot be loaded counts as failed, though `rescue` runs. What did load runs only before a `rescue`.
- hosts: all
  gather_facts: false
  tasks:
    - block:
        - include_role: {name: "{{ item }}"}
          loop: "{{ ['good', 'absent', 'good'] if inventory_hostname == 'n1' else ['good'] }}"
        - set_fact: {ran: "{{ ran | default([]) + ['after'] }}"}
      rescue:
        - set_fact: {ran: "{{ ran | default([]) + ['rescue', ansible_failed_task is defined] }}"}
      always:
        - set_fact: {ran: "{{ ran | default([]) + ['always'] }}"}
    - block:
        - block:
            - include_tasks: "{{ item }}"
              loop: [roles/good/tasks/main.yml, absent.yml]
              ignore_errors: true
              when: inventory_hostname == 'n2'
      rescue:
        - set_fact: {ran: "{{ ran | default([]) + ['outer rescue'] }}"}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [ran, ansible_play_hosts] }}"

# Neither of the rescued hosts is in a later play.
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-later-{{ inventory_hostname }}.json"
      vars:
        result: "{{ true }}"
