- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p tree/inner; echo a > tree/inner/f; echo b > old; touch -d @1000000000.5 tree/inner/f
    - copy: {src: tree/inner/f, dest: "./{{ item }}", remote_src: true}
      loop: [new, old]
    - copy: {src: tree/, dest: ./copied, remote_src: true}
    - copy: {src: tree/inner/f, dest: ./old, remote_src: true, force: false}
      register: kept
    - stat: {path: "{{ item }}"}
      loop: [new, old, copied/inner/f]
      register: seen
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'times': seen.results | map(attribute='stat.mtime'), 'kept': [kept.changed, kept.size, kept.state]} | to_json }}
