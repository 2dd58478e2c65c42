- name: Read the order
  rackwright.osac.order_info:
    state: "{{ _state }}"
    order: "{{ cluster_order }}"
    namespace: "{{ cluster_infra_namespace | default(cluster_working_namespace) | default(omit) }}"
    node_requests: "{{ cluster_infra_node_requests | default(omit) }}"
    name: "{{ cluster_infra_name | default(omit) }}"
    backend: "{{ network_steps_collection }}"
    registry_namespace: "{{ omit if _name_is_checked is defined else ip_registry_namespace }}"
  register: _order

- when: [_state == 'present', _supplier != 'operator']
  block:
    - import_tasks: netris_check.yml
      when: _backend == 'netris'

    - name: Check that enough Agents are free
      when: _backend == 'ci'
      rackwright.osac.check_agents: "{{ _wanted_agents }}"

    - name: Check the request against NICo
      when: _backend == 'nico'
      rackwright.osac.check_nico_network: "{{ _in_nico | combine(_nico_network) }}"
