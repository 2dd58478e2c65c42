- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ '{0[mtu]}'.format({'name': 'eth0'}) | default('-') }}"}, register: of_dict, ignore_errors: true}
    - {debug: {msg: "{{ '{0[mtu]}'.format(10) | default('-') }}"}, register: of_number, ignore_errors: true}
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [of_dict.failed, of_number.failed, '{0[mtu]}'.format(nowhere) | default('-')] | to_json }}"
