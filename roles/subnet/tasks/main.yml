- name: Check the request
  rackwright.osac.request_info:
    resource: "{{ subnet }}"
    kinds: [Subnet]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ _request.network_uuid }}"
    required: "{{ subnet_state | trim | lower == 'present' }}"
  register: _network

- name: Keep the IPAM subnets and the V-Net
  rackwright.osac.netris_subnet:
    controller: "{{ _netris_of_region }}"
    state: "{{ subnet_state | trim | lower }}"
    name: "{{ _request.name }}"
    namespace: "{{ _request.namespace }}"
    vpc: "{{ _network.found.metadata.name | default(omit) }}"
    ipv4_cidr: "{{ _request.ipv4_cidr }}"
    ipv6_cidr: "{{ _request.ipv6_cidr }}"
    dhcp: "{{ subnet_dhcp }}"
    lock_namespace: "{{ _vnet_lock_namespace }}"
    vip_cidr: "{{ _request.vip_cidr }}"
    timeout: "{{ netris_vnet_timeout }}"
