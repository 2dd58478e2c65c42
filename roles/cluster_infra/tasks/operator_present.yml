- name: Give the operator's workers their network
  rackwright.osac.supplied_workers:
    order: "{{ cluster_order }}"
    workers: "{{ _order.node_requests | sum(attribute='numberOfNodes') }}"
    timeout: "{{ cluster_infra_workers_timeout }}"
