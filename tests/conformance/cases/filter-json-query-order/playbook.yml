- hosts: localhost
  gather_facts: false
  vars:
    hosts: "{{ {'zeta': {'name': 'z', 'mtu': 9000, 'up': true}, 'alpha': {'name': 'a', 'mtu': 1500, 'bond': 1} } | to_json | from_json }}"
    templates:
      - "{{ hosts | community.general.json_query(\"*.mtu\") }}"
      - "{{ hosts | community.general.json_query(\"keys(@)\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[0] | keys(@)\") }}"
      - "{{ hosts | community.general.json_query(\"merge(zeta, alpha) | keys(@)\") }}"
      - "{{ hosts | community.general.json_query(\"to_string(zeta)\") }}"
      - "{{ hosts | community.general.json_query(\"sum(*.mtu)\") }}"
      - "{{ hosts | community.general.json_query(\"avg(*.mtu)\") }}"
      - "{{ hosts | community.general.json_query(\"floor(`1.5`)\") }}"
      - "{{ hosts | community.general.json_query(\"abs(`-1`)\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[?mtu > `0`].{n: name}[0]\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[*].{n: name}[-1].n\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[?name > 'a'].name\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[?name > `1`]\") }}"
      - "{{ hosts | community.general.json_query(\"values(@)[?up == `1`].name\") }}"
      - "{{ hosts | community.general.json_query(\"max_by(values(@), &mtu).name\") }}"
      - "{{ hosts | community.general.json_query(\"to_number('12')\") }}"
      - "{{ hosts | community.general.json_query(\"avg(`[]`)\") }}"
      - "{{ hosts | community.general.json_query(\"length(zeta.mtu)\") }}"
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(templates | length) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
