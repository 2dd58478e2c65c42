- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ subnet }}"
    kinds: [Subnet]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  when: _request.vpc == '' or netris_region_site_map | length > 0
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ _request.network_uuid }}"
    required: "{{ subnet_state | trim | lower == 'present' and _request.vpc == '' }}"
  register: _network

- name: Make or remove the IPAM subnets and the V-Net
  rackwright.osac.netris_subnet:
    controller: "{{ _netris_of_region }}"
    state: "{{ subnet_state | trim | lower }}"
    name: "{{ _request.name }}"
    older_name: "{{ _request.older_name }}"
    namespace: "{{ _request.namespace }}"
    vpc: "{{ _request.vpc or _network.found.metadata.name | default(none) }}"
    older_vpc: "{{ _request.older_vpc }}"
    ipv4_cidr: "{{ _request.ipv4_cidr }}"
    ipv6_cidr: "{{ _request.ipv6_cidr }}"
    vpc_vni: "{{ _request.network_vni }}"
    layout: "{{ _request.layout }}"
    needs_vni: "{{ _request.needs_vni }}"
    dhcp: "{{ subnet_dhcp }}"
    lock_namespace: "{{ _vnet_lock_namespace }}"
    vip_cidr: "{{ _request.vip_cidr }}"
    timeout: "{{ netris_vnet_timeout }}"
  register: _made

- name: Hand back the result
  rackwright.osac.job_result: {job: "{{ job_input }}", outcome: "{{ _made }}"}
