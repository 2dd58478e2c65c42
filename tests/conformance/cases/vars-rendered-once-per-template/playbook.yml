- hosts: localhost
  gather_facts: false
  vars:
    counted: "{{ lookup('pipe', 'echo x >> calls; wc -l < calls') }}"
    holder: {inner: "{{ lookup('pipe', 'echo x >> more; wc -l < more') }}"}
    other: "{{ counted }}"
  tasks:
    - set_fact: {twice: "{{ [counted, counted] }}"}
    - set_fact: {whole_and_part: "{{ [holder.inner, holder, holder.inner] }}"}
    - set_fact: {through_another: "{{ [counted, other] }}"}
    - set_fact: {in_file: "{{ lookup('template', 'top.j2') }}"}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'twice': twice,
           'whole_and_part': whole_and_part,
           'through_another': through_another,
           'in_file': in_file} | to_json }}
