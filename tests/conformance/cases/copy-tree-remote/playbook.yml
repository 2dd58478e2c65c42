# Copies on the host, to new places and over what is there.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p s/sub s/empty t/old; echo k > s/key; chmod 600 s/key; chmod 750 s/sub; ln -s key s/link; ln -s gone s/dangling; echo o > t/old/key; echo o > t/one; chmod 666 t/old/key t/one
    - {copy: {src: s, dest: t/d, remote_src: true}, register: on_host, ignore_errors: true}
    - {copy: {src: s/, dest: t/old, remote_src: true, mode: "0750"}, register: over_old, ignore_errors: true}
    - {copy: {src: s/sub/, dest: t/d, remote_src: true, force: false}, register: not_forced, ignore_errors: true}
    - {copy: {src: s/key, dest: t/two, remote_src: true}, register: new_file, ignore_errors: true}
    - {copy: {src: s/key, dest: t/one, remote_src: true}, register: old_file, ignore_errors: true}
    - {copy: {src: s/key, dest: t/e/f/, directory_mode: "0770", remote_src: true}, register: into_new_folder, ignore_errors: true}
    - shell: cd t && find . -mindepth 1 -printf '%p %y %m %l\n' | sort
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [on_host, over_old, not_forced, new_file, old_file, into_new_folder]
        keep: [changed, failed]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
