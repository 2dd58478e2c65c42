- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ security_group }}"
    kinds: [SecurityGroup]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  when: _request.vpc == '' or netris_region_site_map | length > 0
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ _request.network_uuid }}"
    required: "{{ security_group_state | trim | lower == 'present' and _request.vpc == '' }}"
  register: _network

- name: Make or remove the ACLs
  rackwright.osac.netris_security_group:
    controller: "{{ _netris_of_region }}"
    state: "{{ security_group_state | trim | lower }}"
    name: "{{ _request.name }}"
    older_name: "{{ _request.older_name }}"
    namespace: "{{ _request.namespace }}"
    vpc: "{{ _request.vpc or _network.found.metadata.name | default(none) }}"
    older_vpc: "{{ _request.older_vpc }}"
    cidrs:
      - "{{ _request.network_cidr or _network.found.spec.ipv4Cidr | default('') }}"
      - "{{ _network.found.spec.ipv6Cidr | default('') }}"
    is_enforced_elsewhere: "{{ _request.is_enforced_elsewhere }}"
    ingress: "{{ _request.ingress }}"
    egress: "{{ _request.egress }}"
