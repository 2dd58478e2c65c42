- import_tasks: choose_agents.yml

- name: Put their servers in the server cluster
  rackwright.osac.netris_server_cluster: "{{ _server_cluster | combine(_members) }}"
  register: _fabric

# Again, as Netris may only now have picked the subnet.
- import_tasks: find_network.yml

- name: Let the hosts out, through a claimed address
  rackwright.osac.netris_forward:
    purposes:
      snat: ["{{ dict(_snat_rule, vpc_id=_fabric.vpc_id, source=_network.gateway) }}"]
  args: "{{ _snat_claim }}"

- name: Give each host an address
  rackwright.osac.nmstate_configs: "{{ _nmstate | combine(_addressing) }}"
  register: _addressed

# Approval comes after, so a rerun takes up each host that an earlier job did not finish.
- name: Configure the new hosts
  when: nmstate_config_apply_live | bool
  include_tasks: configure_host.yml
  loop: "{{ _addressed.hosts | rejectattr('approved') }}"
  loop_control: {loop_var: _host, label: "{{ _host.name }}"}

- import_tasks: approve_agents.yml
- import_tasks: release_agents.yml
