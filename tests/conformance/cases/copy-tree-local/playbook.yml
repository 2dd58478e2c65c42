# A folder copied from here: the modes of folders, and links followed or kept.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p s/sub s/empty t/old; echo k > s/key; chmod 600 s/key; chmod 750 s/sub; ln -s key s/link; ln -s gone s/dangling; echo o > t/old/key; echo o > t/one; chmod 666 t/old/key t/one
    - {copy: {src: s/, dest: t/old, directory_mode: "0711"}, register: followed, ignore_errors: true}
    - {copy: {src: s, dest: t/b, local_follow: false, mode: preserve}, register: links_kept, ignore_errors: true}
    - shell: cd t && find . -mindepth 1 -printf '%p %y %m %l\n' | sort
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [followed, links_kept]
        keep: [changed, failed]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
