# The smallest forms of templates that once differed.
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
      - ["{{ hosts | pprint }}"]
      - ["{{ prose | pprint }}"]
      - ["{{ (1, 2) | pprint }}"]
      - ["{{ 'Éa ßü'.title() }}"]
      - ["{{ dict(a=none, **{'a': 1}) }}"]
      - ["{{ query('nested', ('x', 'y'), nested) }}"]
      - ["{{ [] | selectattr('up', 'eq', missing) }}"]
      - ["{{ hosts | map(attribute='mtu', default=broken) }}"]
      - ["{{ host.get('site', missing) }}"]
      - ["{{ utc.strftime('%-d/%-m') | to_datetime('%-d/%-m') }}"]
      - ["{{ {'a': 1, 1: 2} | tojson }}"]
      - ["x{{ [host] | groupby('mtu') }}{{ (1, 2) }}"]
      - ["{{ (1, 2) ~ '' }}"]
      - ["{{ (1, 2) == [1, 2] }}"]
      - ["{% for s in 'a', 'b' %}{{ s }}{% endfor %}"]
      - ["{{ 1, +2 }}"]
      - ["{{ range(3) }}"]
      - ["{{ 'leaf1' | hash('md5') | int(base=16) % 60 }}"]
      - ["{{ missing | default(omit) | int }}"]
      - ["{{ true | ternary(1, 'a' | from_json) }}"]
      - ["{{ hosts | map(attribute='role') | list | default('none') }}"]
      - ["{% set x %}{{ 1 }}{% endset %}{{ [x] }}"]
      - ["{{ lookup('items', '{{ ports[0] }}') }}"]
      - ["{{ '{:>8,.2f}|{!r}'.format(1234.5, 'a') ~ '%#06x %s' % (255, [1]) }}"]
      - ["{{ prose | wordwrap(12) }}"]
      - ["{{ '1.0rc1.dev1' is version('1.0rc1', '<', version_type='pep440') }}"]
      - ["{{ 'a' | password_hash('md5', 'abcdefgh') }}"]
      - ["{{ 'a' | password_hash('blowfish', 'abcdefghijklmnopqrstuv', rounds=4) }}"]
      - ["{{ 'a' | password_hash('sha512', 123, rounds=1000) }}"]
      - ["{{ 'a' | vault('s', salt='x') | checksum }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(30) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
