- name: Find and check the hosts' network
  rackwright.osac.netris_cluster_network:
    name: "{{ cluster_infra_name }}"
    template_id: "{{ _templates[0] }}"
  args: "{{ _hosts_network }}"
  register: _network
