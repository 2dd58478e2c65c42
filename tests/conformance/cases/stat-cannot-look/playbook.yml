- hosts: localhost
  gather_facts: false
  vars:
    here: "{{ lookup('env', 'OUT_DIR') }}"
  tasks:
    - copy: {dest: "{{ here }}/plain", content: x}
    - file: {src: circle, dest: "{{ here }}/circle", state: link, force: true, follow: false}
    - stat: {path: "{{ here }}/{{ item }}"}
      loop: [plain/below, circle/below, missing/below, "missing: odd"]
      register: looked
      ignore_errors: true
    - copy:
        dest: "{{ here }}/out.json"
        content: "{{ [looked.results | map(attribute='msg', default=''), looked.results | map(attribute='stat', default='')] | to_json }}"
