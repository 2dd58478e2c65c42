- name: Remove the workers' NMStateConfigs
  rackwright.osac.supplied_workers:
    state: absent
    order: "{{ cluster_order }}"
    timeout: "{{ cluster_infra_timeout }}"
