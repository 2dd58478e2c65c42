# A timestamp without quotes is a date, and YAML 1.1's other tags load.
- hosts: localhost
  gather_facts: false
  vars:
    day: 2024-02-29
    quoted: "2024-02-29"
    zoned: 2024-01-15T10:00:00Z
    spaced: 2001-12-14 21:59:43.10 -5
    binary: !!binary bGVhZg==
    huge: 340282366920938463463374607431768211456
  tasks:
    - command: {argv: [echo, "{{ zoned }}"]}
      register: echoed
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          types: "{{ [day, quoted, zoned, huge] | map('type_debug') }}"
          values: ["{{ day }}", "{{ zoned }}", "{{ spaced }}", "{{ huge + 1 }}"]
          in_text: "at {{ zoned }}"
          argument: "{{ echoed.stdout }}"
          is_its_text: "{{ day == quoted }}"
          days_between: "{{ (zoned - spaced).days }}"
          as_yaml: "{{ {'day': day, 'quoted': quoted} | to_nice_yaml }}"
          binary: "{{ binary | b64encode }}"
