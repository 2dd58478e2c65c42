- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ external_ip }}"
    kinds: [ExternalIP, PublicIP]
    strategies: [metallb-l2, netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request

- name: Hold or release the address in Netris
  when: _request.strategy == 'netris'
  rackwright.osac.netris_external_ip:
    controller: "{{ _netris }}"
    state: "{{ external_ip_state | trim | lower }}"
    resource: "{{ external_ip if _request.is_annotated else omit }}"
    owner: "{{ _request.owner }}"
    older_name: "{{ _request.older_name }}"
    pool_cidrs: "{{ _request.pool_cidrs }}"
    registry_namespace: "{{ ip_registry_namespace }}"
  register: _made

- name: Hold or release the address with a parking Service
  when: _request.strategy == 'metallb-l2'
  rackwright.osac.metallb_address:
    state: "{{ external_ip_state | trim | lower }}"
    resource: "{{ external_ip }}"
  args: "{{ _metallb }}"

- name: Hand back the result
  rackwright.osac.job_result: {job: "{{ job_input }}", outcome: "{{ _made }}"}
