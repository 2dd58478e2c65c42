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
    uuid: "{{ _request.network_uuid }}"
    required: "{{ _state == 'present' and _request.source == '' }}"
  register: _network

- when: _state == 'present'
  block:
    - name: Find the ExternalIP
      rackwright.osac.resource_info:
        kind: ExternalIP
        namespace: "{{ _request.namespace }}"
        name: "{{ _request.external_ip_name }}"
        uuid: "{{ _request.external_ip_uuid }}"
      register: _external_ip

    # Without a VirtualNetwork to go by, it is the management VPC, as in OSAC's own role.
    - name: Find the network's VPC
      rackwright.osac.netris_vpc_info:
        controller: "{{ _netris }}"
        id: "{{ netris_mgmt_vpc_id if _network.found is undefined else '' }}"
        name: "{{ _network.found.metadata.name | default(netris_mgmt_vpc_name) }}"
        namespace: "{{ _network.found.metadata.namespace | default(omit) }}"
        setting: the VirtualNetwork, or NETRIS_MGMT_VPC_ID
      register: _vpc

- name: Keep the SNAT rule
  rackwright.osac.netris_external_ip_rule:
    controller: "{{ _netris_of_region }}"
    state: "{{ _state }}"
    owner: "{{ _request.owner }}"
    external_ip: "{{ _lender if _state == 'present' else omit }}"
    rule: "{{ _rule | combine(_translation) if _state == 'present' else _rule }}"
