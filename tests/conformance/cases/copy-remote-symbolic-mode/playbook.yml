- hosts: localhost
  gather_facts: false
  vars:
    modes: {one: "u=rwX,g=rX,o=", two: g+w, three: preserve, new: g+w}
  tasks:
    - shell: echo a > source; chmod 700 source; for name in one two three; do echo b > $name; done
    - copy: {src: source, dest: "./{{ item.key }}", remote_src: true, mode: "{{ item.value }}"}
      loop: "{{ modes | dict2items }}"
      register: copied
    - copy: {src: source, dest: ./one, remote_src: true, force: false}
      register: kept
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ [copied.results | map(attribute='mode'), kept.msg] | to_json }}"
