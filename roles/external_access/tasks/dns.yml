- name: Set the DNS records and wait for the right answers
  when: _has_dns
  rackwright.osac.dns_records:
    records: "{{ dict(_names | zip(_addresses)) }}"
  args: "{{ _dns }}"
