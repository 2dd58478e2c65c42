- name: Find the management VPC
  rackwright.osac.netris_vpc_info: "{{ _management_vpc_query }}"
  register: _management_vpc

- name: Find the hosts' network, and the ingress VIP in it
  when: netris_metallb_ingress_ip | default('', true) | trim != ''
  rackwright.osac.netris_cluster_network: {name: "{{ external_access_name }}"}
  args: "{{ _hosts_network }}"
  register: _cluster_network

- name: Find the cluster's VPC
  when: _ingress_vip != ''
  rackwright.osac.netris_vpc_info:
    controller: "{{ _netris }}"
    id: "{{ server_cluster_vpc_id | default(omit) }}"
    server_cluster: "{{ external_access_name }}"
    setting: server_cluster_vpc_id
  register: _cluster_vpc

# The rules come before any wait: they are what holds the addresses against jobs that know nothing of claims.
- name: Claim the public addresses, and forward the API and the ingress
  rackwright.osac.netris_forward:
    purposes:
      api:
        - "{{ dict(_api_rule, vpc_id=_management_vpc.id, public_port=6443, target=_api.address, target_port=_api.port) }}"
      ingress: "{{ _ingress_rules if _ingress_vip else omit }}"
  args: "{{ _claims }}"
  vars:
    _to_ingress: {vpc_id: "{{ _cluster_vpc.id }}", target: "{{ _ingress_vip }}"}
    _ingress_rules:
      - "{{ dict(_http_rule, public_port=80, **_to_ingress) }}"
      - "{{ dict(_https_rule, public_port=443, **_to_ingress) }}"
  register: _public

- import_tasks: dns.yml
  vars:
    _api_address: "{{ _public.addresses.api }}"
    _apps_address: "{{ _public.addresses.ingress if _ingress_vip else '' }}"

- import_tasks: metallb.yml
  when: [_ingress_vip != '', not _leaves_guest_alone | default(false)]

- name: Leave the public addresses for later steps
  set_fact:
    netris_dnat_api_ip: "{{ _public.addresses.api }}"
    netris_dnat_ingress_ip: "{{ _public.addresses.ingress | default(omit) }}"
    external_access_api_floating_ip: "{{ _public.addresses.api }}"
