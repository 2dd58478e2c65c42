# `ansible_failed_task` has the task's keywords, with their defaults.
- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - command: "false"
          loop: "{{ [1, 2] }}"
          loop_control: {loop_var: number}
          retries: 1
          delay: 0
      rescue:
        - set_fact: {looped: "{{ ansible_failed_task }}"}
    - block:
        - fail:
      rescue:
        - set_fact: {plain: "{{ ansible_failed_task }}"}
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          looped: "{{ [looped.loop, looped.loop_with, looped.loop_control.loop_var, looped.retries, looped.delay] }}"
          plain: "{{ [plain.loop, plain.retries, plain.until, plain.async, plain.poll, plain.timeout] }}"
          flags: "{{ [plain.no_log, plain.become, plain.check_mode, plain.run_once, plain.become_method] }}"
