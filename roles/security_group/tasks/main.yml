- name: Check the request
  rackwright.osac.request_info:
    resource: "{{ security_group }}"
    kinds: [SecurityGroup]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Find the VirtualNetwork
  rackwright.osac.resource_info:
    kind: VirtualNetwork
    namespace: "{{ _request.namespace }}"
    uuid: "{{ _request.network_uuid }}"
    required: "{{ security_group_state | trim | lower == 'present' }}"
  register: _network

- name: Keep the ACLs
  rackwright.osac.netris_security_group:
    controller: "{{ _netris_of_region }}"
    state: "{{ security_group_state | trim | lower }}"
    name: "{{ _request.name }}"
    namespace: "{{ _request.namespace }}"
    vpc: "{{ _network.found.metadata.name | default(omit) }}"
    cidrs: ["{{ _network.found.spec.ipv4Cidr | default('') }}", "{{ _network.found.spec.ipv6Cidr | default('') }}"]
    ingress: "{{ _request.ingress }}"
    egress: "{{ _request.egress }}"
