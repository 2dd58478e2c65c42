# A bad value of a keyword fails its task.
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - {debug: {}, register: r0, become: maybe}
    - {debug: {}, register: r1, check_mode: 2}
    - {debug: {}, register: r2, diff: "yes."}
    - {debug: {}, register: r3, delegate_facts: perhaps}
    - {debug: {}, register: r4, ignore_unreachable: x}
    - {debug: {}, register: r5, port: ssh}
    - {debug: {}, register: r6, timeout: -1}
    - {debug: {}, register: r7, timeout: 1.5}
    - {debug: {}, register: r8, retries: many}
    - {debug: {}, register: r9, delay: long}
    - {debug: {}, register: r10, become_user: "{{ absent }}"}
    - {debug: {}, register: r11, notify: "{{ absent }}"}
    - {debug: {}, register: r12, delegate_to: "{{ '' }}"}
    - {debug: {}, register: r13, delegate_to: "{{ absent }}", when: false}
    - {debug: {}, register: r14, delegate_to: ''}
    - {debug: {}, register: r15, become: maybe, when: false}
    - {debug: {}, register: r16, environment: text}
    - {debug: {}, register: r17, no_log: "{{ omit }}"}
    - {debug: {}, register: r18, run_once: maybe}
    - block:
        - {command: "false", check_mode: "{{ omit }}", register: inherited}
      check_mode: true
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [query('vars', *range(19) | map('regex_replace', '^', 'r')) | select('failed') | length, r14 is failed, inherited is skipped] }}"
