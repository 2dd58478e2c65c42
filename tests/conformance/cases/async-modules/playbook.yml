# Modules other than commands as jobs.
- hosts: localhost
  gather_facts: false
  vars:
    ansible_async_dir: "{{ lookup('env', 'TMPDIR') }}/jobs"
  tasks:
    - wait_for: {path: "{{ playbook_dir }}/flag", timeout: 30}
      async: 60
      poll: 0
      register: waiting
    - async_status: {jid: "{{ waiting.ansible_job_id }}"}
      register: before
    - lineinfile: {path: "{{ playbook_dir }}/flag", line: up, create: true}
      async: 30
      poll: 1
      register: written
    - async_status: {jid: "{{ waiting.ansible_job_id }}"}
      register: after
      until: after is finished
      retries: 100
      delay: 0.3
    - wait_for: {path: "{{ playbook_dir }}/never", timeout: 30}
      async: 1
      poll: 1
      register: late
      ignore_errors: true
    - lineinfile: {path: "{{ playbook_dir }}/missing", line: up}
      async: 30
      poll: 1
      register: broken
      ignore_errors: true
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      check_mode: false
      vars:
        result:
          before: "{{ before.finished }}"
          written: "{{ [written.changed, written.finished, written.msg] }}"
          after: "{{ [after.changed, after.failed, after.finished] }}"
          late: "{{ [late.failed, late.msg] }}"
          broken: "{{ [broken.failed, broken.finished, broken.rc] }}"
