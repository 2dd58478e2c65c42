- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: >-
          {{ [1e16 | pow(3) | filesizeformat, (25 ** 12) | round(1, 'ceil'), 3 | round(0, 'floor'),
          '{:.1%} {:%}'.format('nan' | float, '-inf' | float)] | to_json }}
