- name: Read the order
  rackwright.osac.order_info:
    state: "{{ _state }}"
    order: "{{ cluster_order }}"
    namespace: "{{ hosted_cluster_namespace | default(cluster_working_namespace) | default(omit) }}"
    node_requests: "{{ hosted_cluster_node_requests | default(omit) }}"
    name: "{{ hosted_cluster_name | default(omit) }}"
    any_backend: "{{ network_steps_collection }}"
    registry_namespace: "{{ omit if _name_is_checked is defined else ip_registry_namespace }}"
  register: _order

- name: Check its keys, release and networks
  when: _state == 'present'
  rackwright.osac.cluster_settings:
    order: "{{ cluster_order }}"
    needs_pull_secret: "{{ not _order.has_pull_secret }}"
    defaults:
      pull_secret: "{{ hosted_cluster_settings.pull_secret | default('') }}"
      ssh_public_key: "{{ hosted_cluster_settings.ssh_public_key | default('') }}"
      release_image: "{{ hosted_cluster_settings.ocp_release_image | default(ocp_release_image) }}"
      pod_cidr: "{{ hosted_cluster_pod_cidr }}"
      service_cidr: "{{ hosted_cluster_service_cidr }}"
    credentials_namespace: "{{ cluster_settings_default_credentials_secret_namespace }}"
    credentials_name: "{{ cluster_settings_default_credentials_secret_name }}"
    other_networks: "{{ [netris_template_ipv4_gateway] if _backend == 'netris' and not _order.is_supplied else [] }}"
  register: _settings

# The API server would refuse these too, but only after the first objects were made.
- name: Check its names
  when: _state == 'present'
  loop: "{{ [hosted_cluster_base_domain | lower] + _node_pool_names }}"
  assert:
    quiet: true
    that: item is match(_dns_name)
    fail_msg: "'{{ item }}' cannot be a base domain or a NodePool's name, which are lower-case letters, digits, '-' and inner dots"
