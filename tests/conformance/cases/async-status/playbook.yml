# Jobs that nobody waits for, and async_status.
- hosts: localhost
  gather_facts: false
  vars:
    ansible_async_dir: "{{ playbook_dir }}/jobs"
    varying: [ansible_job_id, results_file, erased, exception]
  tasks:
    - shell: while [ ! -e go ]; do sleep 0.1; done; echo {{ item }}; exit {{ item }}
      loop: [0, 4]
      async: 60
      poll: 0
      register: jobs
    - command: sleep 30
      async: 1
      poll: 0
      register: slow
    - async_status: {jid: "{{ jobs.results[0].ansible_job_id }}"}
      register: running
    - file: {path: go, state: touch}
    - async_status: {jid: "{{ item.ansible_job_id }}"}
      loop: "{{ jobs.results + [slow] }}"
      register: ended
      until: ended is finished
      retries: 100
      delay: 0.3
      ignore_errors: true
    - slurp: {src: "{{ jobs.results[0].results_file }}"}
      register: record
    - async_status: {jid: "{{ slow.ansible_job_id }}", mode: cleanup}
      register: cleaned
    - async_status: {jid: "{{ slow.ansible_job_id }}"}
      register: gone
      ignore_errors: true
    - find: {paths: "{{ ansible_async_dir }}"}
      register: left
    - ansible.builtin.copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      check_mode: false
      vars:
        result:
          started: "{{ slow | dict2items | rejectattr('key', 'in', varying) | items2dict }}"
          tests: "{{ [slow is started, slow is finished] }}"
          place: "{{ slow.results_file == ansible_async_dir ~ '/' ~ slow.ansible_job_id }}"
          running: "{{ running | dict2items | rejectattr('key', 'in', varying) | items2dict }}"
          ended: "{{ ended.results | map(attribute='failed') | zip(ended.results | map(attribute='changed')) | map('list') }}"
          output: "{{ ended.results | map(attribute='stdout_lines') }}"
          timed_out: "{{ ended.results[2].msg }}"
          record: "{{ (record.content | b64decode | from_json).stdout }}"
          cleaned: "{{ cleaned | dict2items | rejectattr('key', 'in', varying) | items2dict }}"
          erased: "{{ cleaned.erased == slow.results_file }}"
          gone: "{{ gone | dict2items | rejectattr('key', 'in', varying) | items2dict }}"
          left: "{{ left.matched }}"
