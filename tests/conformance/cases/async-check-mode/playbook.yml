# Check mode holds for a job as for any task.
- hosts: localhost
  gather_facts: false
  vars:
    ansible_async_dir: "{{ lookup('env', 'TMPDIR') }}/jobs"
  tasks:
    - command: touch waited
      async: 30
      poll: 1
      register: waited
      ignore_errors: true
    - lineinfile: {path: "{{ playbook_dir }}/flag", line: up, create: true}
      async: 30
      poll: 0
      register: job
      ignore_errors: true
    - command: ls
      async: 30
      poll: 1
      check_mode: false
      register: listing
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      check_mode: false
      vars:
        result:
          waited: "{{ [waited is skipped, waited is changed, waited is failed] }}"
          job: "{{ [job is changed, job is failed, job.ansible_job_id is defined] }}"
          listing: "{{ listing.stdout_lines }}"
