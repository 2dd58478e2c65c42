- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ nat_gateway }}"
    kinds: [NATGateway]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  when: _request.vpc == '' or _request.source == '' or netris_region_site_map | length > 0
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ _request.network_uuid }}"
    required: "{{ _state == 'present' and _request.source == '' }}"
  register: _network

- when: _state == 'present'
  block:
    - name: Find the ExternalIP
      when: _request.external_ip_address is none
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
        id: "{{ '' if _network_name else netris_mgmt_vpc_id }}"
        name: "{{ _network_name or netris_mgmt_vpc_name }}"
        older_name: "{{ _request.older_vpc }}"
        namespace: "{{ _request.namespace if _network_name else omit }}"
        setting: the VirtualNetwork, or NETRIS_MGMT_VPC_ID
      register: _vpc

- name: Make or remove the SNAT rule
  rackwright.osac.netris_external_ip_rule:
    controller: "{{ _netris_of_region }}"
    state: "{{ _state }}"
    owner: "{{ _request.owner }}"
    external_ip: "{{ _lender if _state == 'present' else omit }}"
    reserved_address: "{{ _request.external_ip_address }}"
    rule: "{{ _request.rule | combine(_translation) if _state == 'present' else _request.rule }}"
    older_rule: "{{ _request.older_rule }}"
