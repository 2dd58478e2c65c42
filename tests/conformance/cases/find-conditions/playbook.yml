# The conditions of `find`, and what `stat` adds.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir -p t/sub real; printf 'one\ntwo\n' > t/a; echo x > t/sub/b; echo x > real/c; chmod 600 t/a; ln -s ../real t/link; touch -d 2020-01-01 t/sub/b
    - {find: {paths: t, recurse: true, mode: "0600"}, register: exact, ignore_errors: true}
    - {find: {paths: t, recurse: true, mode: o=r, exact_mode: false}, register: any_bit, ignore_errors: true}
    - {find: {paths: t, recurse: true, follow: true}, register: followed, ignore_errors: true}
    - {find: {paths: t, contains: "e\\ntw", read_whole_file: true}, register: whole, ignore_errors: true}
    - {find: {paths: t, contains: wo}, register: by_line, ignore_errors: true}
    - {find: {paths: t, recurse: true, age: 1w}, register: old, ignore_errors: true}
    - {find: {paths: t, recurse: true, age: 1w, age_stamp: ctime}, register: old_inode, ignore_errors: true}
    - {find: {paths: t, recurse: true, limit: 1}, register: limited, ignore_errors: true}
    - {find: {paths: [none, real]}, register: no_folder, ignore_errors: true}
    - {stat: {path: t/a, checksum_algorithm: md5}, register: described}
    - {find: {paths: real/, get_checksum: true, checksum_algorithm: sha256}, register: summed}
    - set_fact: {details: {msg: ["{{ described.stat.keys() | sort }}", "{{ described.stat.checksum }}", "{{ summed.files[0].checksum }}", "{{ summed.files[0].path }}"]}}
    - {debug: {msg: "{{ details.msg }}"}, register: shown, ignore_errors: true}
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [exact, any_bit, followed, whole, by_line, old, old_inode, limited, no_folder, shown]
        keep: [failed, matched, msg, skipped_paths]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
