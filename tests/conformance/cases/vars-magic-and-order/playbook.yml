- hosts: "{{ target }}"
  gather_facts: false
  vars: {target: a, v_play: 1, number: !unsafe 12}
  vars_files: [prompted.yml]
  vars_prompt: [{name: answer, default: "{{ from_file }}"}]
  tasks:
    - add_host: {name: "{{ item }}", groups: added}
      loop: [n, b, o]
    - set_fact: {of_delegate: "{{ ansible_delegated_vars.b.x }}"}
      delegate_to: b
    - set_fact: {faked: "{{ ansible_facts.os_family }}"}
      vars: {ansible_facts: {os_family: RedHat}}
    - block:
        - fail:
          vars: {own: 1}
          when: own == 1
      rescue:
        - set_fact: {failed_task: "{{ [ansible_failed_task.vars, ansible_failed_task.when] }}"}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'in_hostvars': ['ansible_forks' in hostvars.b.keys(), 'ansible_play_hosts' in hostvars.b, 'localhost' in hostvars],
           'in_vars': 'ansible_play_hosts' in vars.keys(),
           'order': [hostvars.a.keys() | select('match', 'v_'), query('varnames', '^v_')],
           'all': groups.all,
           'sources': [hostvars.listed.inventory_file, hostvars.listed.inventory_dir, hostvars.n.inventory_dir],
           'priority': ansible_group_priority is defined,
           'run': [ansible_play_name, ansible_limit, answer],
           'unsafe': number,
           'set': [of_delegate, faked, failed_task]} | to_json }}
