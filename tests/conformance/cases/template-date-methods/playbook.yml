- hosts: localhost
  gather_facts: false
  vars:
    day: "{{ '2021-01-03 04:05:06' | to_datetime }}"
    templates:
      - "{{ day.isocalendar()[1] }}"
      - "{{ day.isocalendar()[0] }}"
      - "{{ day.toordinal() }}"
      - "{{ day.ctime() }}"
      - "{{ day.tzinfo }}"
      - "{{ day.utcfromtimestamp(1.5).isoformat() }}"
      - "{{ day.fromtimestamp(86400 * 400).year }}"
      - "{{ ('2020-01-01 00:00 +0200' | to_datetime('%Y-%m-%d %H:%M %z')).astimezone().timestamp() }}"
      - "{{ ('10:00:00.123456' | to_datetime('%H:%M:%S.%f')).microsecond }}"
      - "{{ ('10:00:00.1' | to_datetime('%H:%M:%S.%f')).microsecond }}"
      - "{{ '10:00:00.123456789' | to_datetime('%H:%M:%S.%f') }}"
      - "{{ '10:00:00.1230000' | to_datetime('%H:%M:%S.%f') }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
