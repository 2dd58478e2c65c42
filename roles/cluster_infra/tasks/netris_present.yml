- import_tasks: choose_agents.yml

- name: Put their servers in the server cluster
  rackwright.osac.netris_server_cluster: "{{ _server_cluster | combine(_members) }}"
  register: _fabric

# Again, as Netris may only now have picked the subnet.
- import_tasks: find_network.yml

- &claim
  name: Claim an address for the way out
  rackwright.osac.netris_addresses: "{{ _snat_claim }}"
  register: _public

- name: Let the hosts out
  rackwright.osac.netris_nat:
    rules:
      - "{{ dict(_snat_rule, vpc_id=_fabric.vpc_id, source=_network.gateway, public_address=_public.addresses.snat) }}"
  args: "{{ _claimant }}"
  register: _translated

- <<: *claim
  name: Check that nothing took the address meanwhile
  when: _translated is changed
  register: _held
  failed_when: _held is failed or _held.addresses != _public.addresses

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
