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
      - ["{{ {(1, 2): 3} }}"]
      - ["{{ {(1, 2): 3}[(1, 2)] }}"]
      - ["{{ {(1, 2): 3} | to_json }}"]
      - ["{{ {(1, 2): 3} | string }}"]
      - ["x{{ {(1, 2): 3} }}"]
      - ["{{ hosts | groupby('mtu') | to_yaml }}"]
      - ["{{ {1: 'a', 0: 'b'} | random(seed=1) }}"]
      - ["{{ host | random(seed=1) }}"]
      - ["{{ (2 ** 200) | random(seed=1) | string }}"]
      - ["{{ 10 | random(2, 3, seed='s') }}"]
      - ["{{ '%Z' | strftime(0, utc=true) }}"]
      - ["{{ hostvars | type_debug }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(12) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
