- hosts: localhost
  gather_facts: false
  tasks:
    - {copy: {content: a, dest: ./new, validate: chmod 777 %s}, register: new}
    - {copy: {content: a, dest: ./private, mode: "0600", validate: chmod 777 %s}, register: private}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [new.mode, private.mode] | to_json }}"
