- hosts: localhost
  gather_facts: false
  tasks:
    - {command: echo a, check_mode: true, until: never.stdout == 'a', retries: 1, delay: 0, register: never, ignore_errors: true}
    - {command: echo a, check_mode: true, until: at_once.rc == 0, retries: 1, delay: 0, register: at_once}
    - {command: echo a, when: false, until: false, register: unasked}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'never': [never.failed, never.skipped, never.attempts], 'at_once': at_once.attempts, 'unasked': unasked.skipped} | to_json }}
