# Backslashes in name=value, the forms of `action`, and `omit` over `module_defaults`.
- hosts: localhost
  gather_facts: false
  user: deploy
  vars: {module: set_fact}
  module_defaults:
    debug: {msg: by default}
  tasks:
    - set_fact: hex=\x41\u00e9 bell="a\bc" regex='\d+\.\1' two="a\\b" tab=a\tb quote="say \"hi\""
    - command: |
        echo one \
          two
      register: joined
    - action: "{{ module }} templated=yes"
    - action: {module: set_fact inline=1, beside: 2, args: {inner: 3}}
    - debug: {msg: "{{ omit }}"}
      register: omitted
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [hex, bell, regex, two, tab, quote, joined.cmd, templated, inline, beside, inner, omitted.msg, ansible_user] }}"
