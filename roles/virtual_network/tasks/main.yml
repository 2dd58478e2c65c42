- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ virtual_network }}"
    kinds: [VirtualNetwork]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Make or remove the VPC and its allocations
  rackwright.osac.netris_virtual_network:
    controller: "{{ _netris }}"
    state: "{{ virtual_network_state | trim | lower }}"
    name: "{{ _request.name }}"
    older_name: "{{ _request.older_name }}"
    namespace: "{{ _request.namespace }}"
    ipv4_cidr: "{{ _request.ipv4_cidr }}"
    ipv6_cidr: "{{ _request.ipv6_cidr }}"
    management_vpc_id: "{{ netris_mgmt_vpc_id }}"
    needs_vni: "{{ _request.needs_vni }}"
  register: _made

- name: Hand back the result
  rackwright.osac.job_result: {job: "{{ job_input }}", outcome: "{{ _made }}"}
