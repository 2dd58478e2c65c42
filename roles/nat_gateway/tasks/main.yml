- name: Check the request
  rackwright.osac.request_info:
    resource: "{{ nat_gateway }}"
    kinds: [NATGateway]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ nat_gateway.spec.virtualNetwork | default('') }}"
    required: "{{ _state == 'present' and _annotations['osac.openshift.io/vn-ipv4-cidr'] is undefined }}"
  register: _network

- when: _state == 'present'
  block:
    - &find
      name: Find the ExternalIP
      rackwright.osac.resource_info:
        kind: ExternalIP
        namespace: "{{ _request.namespace }}"
        name: "{{ _annotations['osac.openshift.io/externalip-name'] | default('') }}"
        uuid: "{{ nat_gateway.spec.externalIP | default('') }}"
      register: _external_ip

    # Without a VirtualNetwork to go by, it is the management VPC, as in OSAC's own role.
    - name: Find the network's VPC
      rackwright.osac.netris_vpc_info:
        controller: "{{ _netris }}"
        id: "{{ netris_mgmt_vpc_id if _network.found is undefined else '' }}"
        name: "{{ _network.found.metadata.name | default(netris_mgmt_vpc_name) }}"
        setting: the VirtualNetwork, or NETRIS_MGMT_VPC_ID
      register: _vpc

- name: Keep the SNAT rule
  rackwright.osac.netris_nat:
    controller: "{{ _netris_of_region }}"
    state: "{{ _state }}"
    rules: ["{{ _rule | combine(_translation) if _state == 'present' else _rule }}"]
  register: _translated

- <<: *find
  name: Check that the ExternalIP was not freed meanwhile
  when: [_state == 'present', _translated is changed]
  register: _held
  failed_when: >-
    _held is failed or
    _held.found.metadata.annotations['osac.openshift.io/allocated-address'] | default('') != _translation.public_address
