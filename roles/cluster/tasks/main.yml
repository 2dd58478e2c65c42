- name: Read the order
  rackwright.osac.order_info:
    state: "{{ cluster_state | trim | lower }}"
    order: "{{ cluster_order }}"
    namespace: "{{ cluster_working_namespace | default(omit) }}"
    templates: "{{ cluster_templates }}"
    backend: "{{ network_steps_collection }}"
    registry_namespace: "{{ ip_registry_namespace }}"
  register: _whole_order

- name: Work on the cluster
  when: _whole_order.is_ours
  include_tasks: "{{ cluster_state | trim | lower }}.yml"
  vars:
    _name_is_checked: true
    _is_supplied: "{{ _whole_order.is_supplied }}"
    hosted_cluster_state: "{{ cluster_state }}"
    hosted_cluster_namespace: "{{ _whole_order.namespace }}"
    cluster_infra_state: "{{ cluster_state }}"
    cluster_infra_namespace: "{{ _whole_order.namespace }}"
    external_access_state: "{{ cluster_state }}"
    external_access_namespace: "{{ _whole_order.namespace }}"
