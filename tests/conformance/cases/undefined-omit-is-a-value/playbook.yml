- hosts: localhost
  gather_facts: false
  vars:
    nothing: null
    ports: [443, 22, 80, 22]
    names: [web-2, Web-10, db, web-2]
    nested: [1, [2, [3, null]], [], None]
    host: {name: leaf1, mtu: 9000, up: true, tags: [a, b], site: {rack: 4, row: B}}
    hosts:
      - {name: leaf2, mtu: 1500, up: true, tags: [x, y], site: {rack: 2, row: a}}
      - {name: Leaf1, mtu: 9000, up: false, tags: [], site: {rack: 1, row: B}, role: spine}
      - {name: leaf3, mtu: 1500, up: true, tags: [y], site: {rack: 2, row: b}, role: null}
    lines: "first line\n\n  second: line\nthird\n"
    prose: The well-known quick brown fox, 2 dogs and an extraordinarily long-winded cat -- all of them -- met at noon by the old mill.
    odd: "tab\there \\ \"q\" 'r' \u00a0é\r\nend\e"
    derived: "{{ ports | length }}"
    greeting: "hello {{ host.name }}"
    broken: "{{ missing }}"
    day: 2024-02-29
    moment: 2024-03-01 10:20:30
    zoned: 2001-12-14T21:59:43.10-05:00
    utc: 2024-01-15T10:00:00Z
    templates:
      - ["{{ ['a', omit, 'a'] | unique }}"]
      - ["{{ [omit, 1] | join }}"]
      - ["{{ [omit, 1] | length }}"]
      - ["{{ [omit, 1] | sort }}"]
      - ["{{ [omit, 1] | select | length }}"]
      - ["{{ [1, omit] == [1] }}"]
      - ["{{ {'a': omit} | to_json }}"]
      - ["{{ {'a': omit} | to_yaml }}"]
      - ["{{ {'a': omit} | string }}"]
      - ["{{ {'a': omit} | difference([]) }}"]
      - ["x{{ [1, omit] }}"]
      - ["{{ omit.a | default('d') }}"]
      - ["{{ '%s' % omit }}"]
      - ["{{ omit < 1 }}"]
      - ["{{ omit | ternary(1, 2) }}"]
      - ["{{ [{'a': omit, 'b': 1}] | map('dict2items') | first | length }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(16) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
