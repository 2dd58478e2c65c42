# For the whole cluster job, which would otherwise learn these only once the hosts are in place.
- name: Check the management VPC
  rackwright.osac.netris_vpc_info: "{{ _management_vpc_query }}"

- name: Check that enough public addresses are free
  rackwright.osac.check_addresses:
    purposes:
      snat: "{{ [_snat_rule] }}"
      api: "{{ [_api_rule] }}"
      ingress: "{{ [_http_rule, _https_rule] if netris_metallb_ingress_ip else omit }}"
  args: "{{ _claims }}"
