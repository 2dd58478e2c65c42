- name: Check the resource classes
  assert:
    quiet: true
    that: [_classes is subset(netris_resource_class_map | list), _templates | length == 1]
    fail_msg: NETRIS_RESOURCE_CLASS_MAP must give each of {{ _classes }} the same server_cluster_template_id

- import_tasks: find_network.yml

- name: Check that enough Agents are free
  rackwright.osac.check_agents: "{{ _wanted_agents }}"
  register: _agents

- name: Check that their servers can join the server cluster
  rackwright.osac.check_server_cluster: "{{ _server_cluster | combine(_members) }}"

- name: Check that each host can have an address
  rackwright.osac.check_nmstate_configs: "{{ _nmstate | combine(_addressing) }}"
  register: _addressed

- name: Check that an address is free for the way out
  rackwright.osac.check_addresses: "{{ _snat_claim }}"

- name: Check that the new hosts answer
  when: nmstate_config_apply_live | bool
  include_tasks: reach_host.yml
  loop: "{{ _addressed.hosts | rejectattr('approved') }}"
  loop_control: {loop_var: _host, label: "{{ _host.name }}"}
