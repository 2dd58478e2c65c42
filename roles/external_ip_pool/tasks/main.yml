- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ external_ip_pool }}"
    kinds: [ExternalIPPool, PublicIPPool]
    strategies: [metallb-l2, netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Make or remove the pool in Netris
  when: _request.strategy == 'netris'
  rackwright.osac.netris_pool:
    controller: "{{ _netris }}"
    state: "{{ external_ip_pool_state | trim | lower }}"
    name: "{{ _request.name }}"
    older_name: "{{ _request.older_name }}"
    needs_common_subnet: "{{ _request.needs_common_subnet }}"
    namespace: "{{ _request.namespace }}"
    cidrs: "{{ _request.cidrs }}"

- name: Make or remove the pool in MetalLB
  when: _request.strategy == 'metallb-l2'
  rackwright.osac.metallb_pool:
    state: "{{ external_ip_pool_state | trim | lower }}"
    owner: "{{ _request.owner }}"
    cidrs: "{{ _request.cidrs }}"
    remote_kubeconfig: "{{ remote_cluster_kubeconfig }}"
    timeout: "{{ metallb_timeout }}"
