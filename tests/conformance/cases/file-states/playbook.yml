# What each state of `file` does to what is there, and what it returns.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p t/d t/full t/r/sub t/out; cd t; for f in a b c full/x r/sub/y out/z; do echo x > $f; done; ln -s a la; ln -s ../out r/out; ln -s . r/self
    - {file: {path: t/new, state: touch, mode: "0600"}, register: touched, ignore_errors: true}
    - {file: {path: t/new, state: touch, access_time: preserve, modification_time: preserve}, register: kept, ignore_errors: true}
    - {file: {path: t/b, modification_time: "2020-02-03", modification_time_format: "%Y-%m-%d"}, register: dated, ignore_errors: true}
    - {file: {path: t/b, modification_time: "202002030000.00"}, register: dated_again, ignore_errors: true}
    - {file: {path: t/b, modification_time: tomorrow}, register: bad_date, ignore_errors: true}
    - {file: {path: t/la, mode: "0640"}, register: through_link, ignore_errors: true}
    - {file: {path: t/la, state: file, follow: false}, register: not_followed, ignore_errors: true}
    - {file: {src: b, dest: t/lb, state: link, follow: false, mode: "0600"}, register: link_alone, ignore_errors: true}
    - {file: {src: nowhere, dest: t/ld, state: link, force: true}, register: dangling, ignore_errors: true}
    - {file: {src: nowhere, dest: t/le, state: link}, register: dangling_refused, ignore_errors: true}
    - {file: {src: c, dest: t/lb}, register: relinked, ignore_errors: true}
    - {file: {src: a, dest: t/c, state: link}, register: over_file, ignore_errors: true}
    - {file: {src: "{{ playbook_dir }}/t/a", dest: t/full, state: link, force: true}, register: over_full_folder, ignore_errors: true}
    - {file: {src: t/a, dest: t/ha, state: hard}, register: hard, ignore_errors: true}
    - {file: {src: t/a, dest: t/ha, state: hard}, register: hard_again, ignore_errors: true}
    - {file: {src: t/a, dest: t/d, state: hard}, register: hard_into_folder, ignore_errors: true}
    - {file: {src: t/a, dest: t/c, state: hard}, register: hard_over_file, ignore_errors: true}
    - {file: {src: a, dest: t/c, state: touch}, register: stray_src, ignore_errors: true}
    - {file: {path: t/none, mode: "0600"}, register: missing, ignore_errors: true}
    - {file: {path: t/d, state: file}, register: folder_as_file, ignore_errors: true}
    - {file: {path: t/r/sub, recurse: true, mode: "go-rwx"}, register: recursed, ignore_errors: true}
    - file: {path: t/r/self, state: absent}
    - {file: {path: t/r, recurse: true, mode: "g+w"}, register: recursed_through_link, ignore_errors: true}
    - {file: {path: t/c, mode: "0600"}, check_mode: true, register: checked, ignore_errors: true}
    - shell: cd t && find . -mindepth 1 -printf '%p %y %m %l\n' | sort; date -r b +%F
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [touched, kept, dated, dated_again, bad_date, through_link, not_followed, link_alone, dangling,
          dangling_refused, relinked, over_file, over_full_folder, hard, hard_again, hard_into_folder,
          hard_over_file, stray_src, missing, folder_as_file, recursed, recursed_through_link, checked]
        keep: [changed, failed, state, mode]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
