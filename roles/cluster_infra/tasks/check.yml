- name: Check the backend
  assert:
    quiet: true
    that: _backend in ['netris', 'nico', 'ci']
    fail_msg: >-
      the backend '{{ network_steps_collection }}' is not supported{{
      {'osac': ', as it needs OpenStack', 'esi': ', as it needs OpenStack', 'agentless_net': ', as it needs switch configuration'}[_backend] | default('') }}:
      set NETWORK_STEPS_COLLECTION or network_steps_collection to netris.steps, nico.steps or ci.steps

- name: Read the order
  rackwright.osac.order_info:
    state: "{{ _state }}"
    order: "{{ cluster_order }}"
    namespace: "{{ cluster_infra_namespace | default(cluster_working_namespace) | default(omit) }}"
    node_requests: "{{ cluster_infra_node_requests | default(omit) }}"
  register: _order

- when: _state == 'present'
  block:
    - import_tasks: netris_check.yml
      when: _backend == 'netris'

    - name: Check that enough Agents are free
      when: _backend == 'ci'
      rackwright.osac.cluster_agents: {check_only: true}
      args: "{{ _wanted_agents }}"

    - name: Check the request against NICo
      when: _backend == 'nico'
      rackwright.osac.nico_cluster_network: {check_only: true}
      args: "{{ _in_nico | combine(_nico_network) }}"
