- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {src: d/., dest: ./local}
    - copy: {src: "{{ playbook_dir }}/files/d/.", dest: ./remote, remote_src: true}
    - copy: {content: a, dest: ./preserved, mode: preserve}
    - file: {path: ./link, src: gone, state: link, force: true, follow: false}
    - copy: {content: a, dest: ./link, follow: true}
    - file: {path: ./preserved, mode: ""}
    - tempfile: {prefix: p}
      register: temporary
    - stat: {path: "{{ item }}"}
      loop: [local/f, remote/f, preserved, link, gone, ""]
      register: seen
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'exists': seen.results | map(attribute='stat.exists'),
           'modes': seen.results | map(attribute='stat.mode', default='-'),
           'name': temporary.path | basename | length} | to_json }}
