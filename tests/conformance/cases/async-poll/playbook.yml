# A command as a job that its task waits for.
- hosts: localhost
  gather_facts: false
  vars:
    ansible_async_dir: "{{ lookup('env', 'TMPDIR') }}/jobs"
  tasks:
    - shell: printf 'a "b" \\\\n\tc\001 ü\r\n\n'; echo "$WORD" >&2; cat
      args: {stdin: fed}
      environment: {WORD: hello}
      async: "{{ 30 }}"
      poll: 1
      register: done
    - command: {argv: [printf, 'x\n\n'], strip_empty_ends: false, chdir: /}
      async: 30
      poll: 1
      register: unstripped
    - shell: echo so far; exit 3
      async: 30
      poll: 1
      register: broken
      ignore_errors: true
    - shell: (sleep 4; touch survivor) & sleep 30
      async: 1
      poll: 1
      register: late
      ignore_errors: true
    - command: touch never
      args: {creates: playbook.yml}
      async: 30
      poll: 1
      register: needless
    - command: echo plain
      async: 0
      poll: 1
      register: plain
    - copy: {content: x, dest: copied}
      async: 30
      register: refused
      ignore_errors: true
    - shell: sleep 3.5; ls
      register: listing
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      check_mode: false
      vars:
        result:
          done: "{{ done | dict2items | rejectattr('key', 'in', varying) | items2dict }}"
          keys: "{{ done.keys() | sort }}"
          unstripped: "{{ [unstripped.stdout, unstripped.cmd] }}"
          broken: "{{ [broken.failed, broken.changed, broken.finished, broken.rc, broken.stdout] }}"
          late: "{{ [late.failed, late.changed, late.msg, late.async_result.finished] }}"
          needless: "{{ [needless.changed, needless.finished, needless.stdout] }}"
          plain: "{{ plain.ansible_job_id is defined }}"
          refused: "{{ [refused.failed, 'does not support async' in refused.msg] }}"
          listing: "{{ listing.stdout_lines }}"
        varying: [start, end, delta, ansible_job_id, results_file]
