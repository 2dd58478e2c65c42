# Odd arguments of `pause`, `assert`, `debug` and `fail`.
- hosts: localhost
  gather_facts: false
  tasks:
    - pause: {seconds: 1, minutes: 1}
      ignore_errors: true
      register: r1
    - pause: {seconds: "0.5"}
      ignore_errors: true
      register: r2
    - pause: {minutes: 0.5}
      ignore_errors: true
      register: r3
    - assert: {that: true, fail_msg: 5}
      ignore_errors: true
      register: r4
    - assert: {that: true, fail_msg: null}
      ignore_errors: true
      register: r5
    - assert: {that: true, success_msg: [1]}
      ignore_errors: true
      register: r6
    - assert: {that: true, success_msg: [a, b]}
      ignore_errors: true
      register: r7
    - assert: {that: false, fail_msg: own, msg: alias}
      ignore_errors: true
      register: r8
    - debug: {msg: x, verbosity: -1}
      ignore_errors: true
      register: r9
    - debug: {msg: x, verbosity: 300}
      ignore_errors: true
      register: r10
    - debug: {msg: x, var: null}
      ignore_errors: true
      register: r11
    - fail: {msg: null}
      ignore_errors: true
      register: r12
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          failed_1: "{{ r1 is failed }}"
          failed_2: "{{ r2 is failed }}"
          failed_3: "{{ r3 is failed }}"
          failed_4: "{{ r4 is failed }}"
          failed_5: "{{ r5 is failed }}"
          failed_6: "{{ r6 is failed }}"
          failed_7: "{{ r7 is failed }}"
          failed_8: "{{ r8 is failed }}"
          failed_9: "{{ r9 is failed }}"
          failed_10: "{{ r10 is failed }}"
          failed_11: "{{ r11 is failed }}"
          failed_12: "{{ r12 is failed }}"
          fraction_is_dropped: "{{ r3.delta < 20 }}"
          unit: "{{ r3.stdout.split() | last }}"
          lines: "{{ r7.msg }}"
          alias: "{{ r8.msg }}"
          skipped: "{{ r10 is skipped }}"
          no_message: "{{ r12.msg }}"
