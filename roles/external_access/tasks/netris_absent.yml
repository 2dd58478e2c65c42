- name: Remove the NAT rules
  rackwright.osac.netris_forward:
    state: absent
    purposes: {ingress: "{{ [_https_rule, _http_rule] }}", api: "{{ [_api_rule] }}"}
  args: "{{ _claims }}"
  register: _rules

- when: _rules.is_ours
  block:
    - name: Remove what older releases made
      rackwright.osac.netris_legacy_access:
        controller: "{{ _netris }}"
        load_balancers: ["{{ external_access_name }}-ingress-https", "{{ external_access_name }}-ingress-http", "{{ external_access_name }}-api"]
        nat_rules: ["{{ external_access_name }}-ingress-443", "{{ external_access_name }}-ingress", "{{ external_access_name }}-api"]

    - import_tasks: dns_absent.yml

    # Last, so that no other cluster gets an address that a rule or a name still points at.
    - name: Release the public addresses
      rackwright.osac.netris_addresses:
        state: absent
        purposes: {api: "{{ [_api_rule] }}", ingress: "{{ [_http_rule, _https_rule] }}"}
      args: "{{ _claims }}"
