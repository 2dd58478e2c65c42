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
      - ["{{ none | ansible.utils.ipaddr }}"]
      - ["{{ {'a': 1} | ansible.utils.ipv4 }}"]
      - ["{{ 3221225989 | ansible.utils.ipwrap }}"]
      - ["{{ 3221225989 | ansible.utils.ipv6 }}"]
      - ["{{ '5/64' | ansible.utils.ipaddr }}"]
      - ["{{ '+5' | ansible.utils.ipaddr }}"]
      - ["{{ '10.0.0.1/ 24' | ansible.utils.ipaddr('netmask') }}"]
      - ["{{ '2001:db8::/255.255.0.0' | ansible.utils.ipaddr }}"]
      - ["{{ '2001:db8::/ffff:ffff::' | ansible.utils.ipaddr }}"]
      - ["{{ '10.0.0.0/30' | ansible.utils.ipaddr('10.0.0.1/255.0.0.0') }}"]
      - ["{{ '224.0.0.1' | ansible.utils.ipv4('6to4') }}"]
      - ["{{ '0.0.0.0/0' | ansible.utils.ipaddr('previous_usable') }}"]
      - ["{{ '2002:c000:205::1/48' | ansible.utils.ipaddr('public') }}"]
      - ["{{ '192.0.0.9' | ansible.utils.ipaddr('public') }}"]
      - ["{{ '::192.0.2.5' | ansible.utils.ipmath(17) }}"]
      - ["{{ 3221225989 | ansible.utils.ipmath(5) }}"]
      - ["{{ '127.0.0.1' | ansible.utils.ipsubnet(31, 1) }}"]
      - ["{{ '224.0.0.1' | ansible.utils.ipsubnet(31, -3) }}"]
      - ["{{ '240.0.0.1' | ansible.utils.ipsubnet(0, 17) }}"]
      - ["{{ '240.0.0.1' | ansible.utils.ipsubnet(8, 2) }}"]
      - ["{{ '10.0.0.1' | ansible.utils.ipsubnet(32) }}"]
      - ["{{ '10.0.0.0/8' | ansible.utils.ipsubnet(-1) }}"]
      - ["{{ '10.0.0.0/8' | ansible.utils.ipsubnet(24, 'x') }}"]
      - ["{{ '2000::/3' | ansible.utils.ipsubnet(128) }}"]
      - ["{{ '2000::/3' | ansible.utils.ipsubnet(128, -1) }}"]
      - ["{{ 0 | ansible.utils.nthhost(-1) }}"]
      - ["{{ '' | ansible.utils.hwaddr('bool') }}"]
      - ["{{ '' | ansible.utils.hwaddr('linux') }}"]
      - ["{{ '1a:2b-3c:4d:5e:6f' | ansible.utils.hwaddr }}"]
      - ["{{ 5 | ansible.utils.hwaddr('bare') }}"]
      - ["{{ '1a:2b:3c:4d:5e:6f:70:81' | ansible.utils.hwaddr('int') }}"]
      - ["{{ 'fd00::/48' | ansible.utils.slaac('1a:2b:3c:4d:5e:6f:70:81') }}"]
      - ["{{ '10.0.0.3/30' | ansible.utils.ipcut(2) }}"]
      - ["{{ '10.0.0.1/30' | ansible.utils.usable_range }}"]
      - ["{{ 'fe80::1%eth0' | ansible.utils.ipv6form('compress') }}"]
      - ["{{ '127.0.0.1' | ansible.utils.ipv6form('expand') }}"]
      - ["{{ ['2001:db8::5/64'] | ansible.utils.cidr_merge('span') }}"]
      - ["{{ ['0'] | ansible.utils.cidr_merge }}"]
      - ["{{ 'fe80::1%eth0' is ansible.utils.ipv6 }}"]
      - ["{{ '2001:db8::/ffff:ffff::' is ansible.utils.ip }}"]
      - ["{{ '0.0.0.0' is ansible.utils.ipv4_netmask }}"]
      - ["{{ 5 is ansible.utils.mac }}"]
      - ["{{ '10.0.0.1' is ansible.utils.in_any_network(networks=['10.0.0.0/8']) }}"]
  tasks:
    - set_fact: {value: "{{ templates[item] }}"}
      loop: "{{ range(43) | list }}"
      register: rendered
      ignore_errors: true
    - copy:
        content: "{{ rendered.results | map(attribute='ansible_facts.value', default='fails') | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
