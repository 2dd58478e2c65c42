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
      - ["{{ 'face 12' | regex_replace('\\h', '') }}"]
      - ["{{ 'ab' | regex_replace('a\\Kb', '') }}"]
      - ["{{ 'ab' | regex_search('b\\z') }}"]
      - ["{{ 'ab' | regex_search('\\p{L}') }}"]
      - ["{{ 'A' | regex_search('\\x{41}') }}"]
      - ["{{ 'ab' | regex_search('(?<n>a)') }}"]
      - ["{{ 'aab' | regex_search('(?<=a+)b') }}"]
      - ["{{ 'A' | regex_search('^(?i)a') }}"]
      - ["{{ 'A' | regex_search('(?i)(?s)a') }}"]
      - ["{{ 'A' | regex_search('(?U)A') }}"]
      - ["{{ 'A' | regex_search('(?i:a)') }}"]
      - ["{{ 'a-b/c' | regex_replace('[--/]', '_') }}"]
      - ["{{ 'a+,-b' | regex_replace('[+--]', '_') }}"]
      - ["{{ 'A' | regex_search('\\101') }}"]
      - ["{{ 'a b' | regex_replace(' ', '\\134') }}"]
      - ["{{ 'a b' | regex_replace('[\\040]', '\\0401') }}"]
      - ["{{ 'a b#' | regex_search('(?x) a [ ] b [#] # \\h (') }}"]
      - ["{{ 'ab' | regex_search('a(?#note \\h)b') }}"]
      - ["{{ 'a' | regex_search('\\b{start}a') }}"]
      - ["{{ 'a b' | regex_replace('[^\\S]', '_') }}"]
      - ["{{ 'a b' | regex_replace('[\\s,]', '_') }}"]
      - ["{{ 'a]' | regex_replace('[]]', '_') }}"]
      - ["{{ 'a' | regex_search('[a') }}"]
      - ["{{ 'aa' | regex_search('(a)\\1') }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(24) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
