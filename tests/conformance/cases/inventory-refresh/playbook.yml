# refresh_inventory reads the sources again, and keeps what tasks have added.
- hosts: n1
  gather_facts: false
  tasks:
    - add_host: {name: added, groups: extra}
    - lineinfile: {path: inventory, line: n4, insertbefore: BOF}
    - meta: refresh_inventory
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out-{{ inventory_hostname }}.json"
      vars:
        result: "{{ [groups.all | sort, groups.extra] }}"
