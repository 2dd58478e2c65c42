# The smallest forms of address templates that once differed.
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
      - ["{{ '192.0.2.5/24' | ansible.utils.ipsubnet }}"]
      - ["{{ '192.0.2.0/24' | ansible.utils.ipsubnet(80) }}"]
      - ["{{ '192.0.2.5' | ansible.utils.ipaddr('first_usable') }}"]
      - ["{{ '192.0.2.5' | ansible.utils.ipaddr('6to4') }}"]
      - ["{{ '10.1.2.3/32' | ansible.utils.ipaddr('address/prefix') }}"]
      - ["{{ '10.1.2.3' | ansible.utils.ipaddr('192.0.2.0/24') }}"]
      - ["{{ 'fd00::/0' | ansible.utils.ipaddr('size') }}"]
      - ["{{ '10.0.0.1/0.0.0.255' | ansible.utils.ipwrap }}"]
      - ["{{ 3221225989 | ansible.utils.ipv6('version') }}"]
      - ["{{ ['::1', '10.0.0.1/31'] | ansible.utils.cidr_merge }}"]
      - ["{{ 'leaf1' | ansible.utils.hwaddr }}"]
      - ["{{ '1:2:3:4:5:6' is ansible.utils.mac }}"]
      - ["{{ '10.0.0.1/31' is ansible.utils.in_network('10.0.0.0/8') }}"]
      - ["{{ 'leaf1' is ansible.utils.supernet_of('10.0.0.0/8') }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(14) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
