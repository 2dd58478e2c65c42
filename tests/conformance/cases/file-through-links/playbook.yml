- hosts: localhost
  gather_facts: false
  tasks:
    - shell: >-
        mkdir parts; echo a > parts/1; echo b > parts/2; echo a > real; chmod 600 real; ln real hard;
        for name in edited assembled; do ln -s real $name; done; ln -s gone dangling; ln -s fetched to-fetched
    - {file: {path: hard}, register: hard}
    - {file: {path: dangling, state: touch}, register: touched, ignore_errors: true}
    - {blockinfile: {path: edited, block: b, backup: true}, register: block}
    - {replace: {path: edited, regexp: a, replace: c, backup: true}, register: replaced}
    - {lineinfile: {path: edited, line: d, backup: true}, register: line}
    - assemble: {src: parts, dest: assembled}
    - fetch: {src: parts/1, dest: to-fetched, flat: true}
    - {copy: {content: a, dest: ./real/below}, check_mode: true, register: below, ignore_errors: true}
    - {copy: {src: parts, dest: ./real}, check_mode: true, register: onto, ignore_errors: true}
    - stat: {path: "{{ item }}"}
      loop: [gone, assembled, fetched, to-fetched]
      register: seen
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ {'hard': [hard.dest, hard.state], 'failed': [touched.failed, below.failed, onto.failed],
           'backups': [block.backup_file, replaced.backup_file, line.backup] | map('basename') | map('split', '.') | map('first'),
           'modes': seen.results | map(attribute='stat.mode', default='-')} | to_json }}
