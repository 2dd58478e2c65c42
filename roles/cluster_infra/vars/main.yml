_state: "{{ cluster_infra_state | trim | lower }}"
# The whole job has decided it once, while the NodePools that tell were still there.
_supplier: "{{ 'operator' if _is_supplied | default(_order.is_supplied) else _backend }}"

_wanted_agents:
  gives_addresses: "{{ _backend == 'netris' }}"
  cluster: "{{ cluster_infra_name }}"
  namespace: "{{ default_agent_namespace }}"
  node_requests: "{{ _order.node_requests }}"
  lock_namespace: "{{ _job_namespace }}"
  needed_label: "{{ netris_agent_server_name_label if _backend == 'netris' else omit }}"
  unavailable: "{{ _network.taken_servers | default([]) }}"
  control_plane: "{{ _order.namespace }}-{{ cluster_infra_name }}"
  timeout: "{{ cluster_infra_timeout }}"
_classes: "{{ _order.node_requests | map(attribute='resourceClass') }}"
_templates: "{{ _classes | map('extract', netris_resource_class_map, 'server_cluster_template_id') | map('int') | unique }}"
_server_cluster:
  controller: "{{ _netris }}"
  name: "{{ cluster_infra_name }}"
  record_namespace: "{{ ip_registry_namespace }}"
  timeout: "{{ cluster_infra_timeout }}"
_members:
  servers: "{{ _agents.agents | map(attribute='metadata.labels') | map('dict2items') | flatten | selectattr('key', 'eq', netris_agent_server_name_label) | map(attribute='value') }}"
  template_id: "{{ _templates[0] }}"
  tags: "{{ netris_server_cluster_tags }}"
_addressing:
  agents: "{{ _agents.agents }}"
  gateway: "{{ _network.gateway }}"
  reserved: ["{{ _network.ingress_vip }}"]
  classes: "{{ netris_resource_class_map }}"
  management_route: {destination: "{{ server_mgmt_route_destination }}", gateway: "{{ server_mgmt_route_gateway }}"}
_nmstate:
  cluster: "{{ cluster_infra_name }}"
  namespace: "{{ default_agent_namespace }}"
  infraenv: "{{ hosted_cluster_default_infraenv }}"
_snat_claim:
  controller: "{{ _netris }}"
  registry_namespace: "{{ ip_registry_namespace }}"
  owner: "{{ _order.owner }}"
  use_edge_addresses: "{{ netris_use_edge_addresses }}"
  purposes: {snat: ["{{ _snat_rule }}"]}

_in_nico:
  state: "{{ _state }}"
  api: "{{ _nico }}"
  cluster: "{{ cluster_infra_name }}"
  site_id: "{{ nico_site_id }}"
  tenant_id: "{{ nico_tenant_id }}"
  record_namespace: "{{ nico_infra_configmap_namespace }}"
  node_requests: "{{ _order.node_requests }}"
  timeout: "{{ nico_infra_create_timeout if _state == 'present' else nico_infra_delete_timeout }}"
_nico_network:
  vpc_name: "{{ nico_infra_vpc_name_prefix }}-{{ cluster_infra_name }}"
  virtualization_type: "{{ nico_network_virtualization_type }}"
  vpc_id: "{{ _order.parameters.vpc_id | default('', true) | trim }}"
  prefix_id: "{{ _order.parameters.vpc_prefix_id | default('', true) | trim }}"
  ip_block_id: "{{ _order.parameters.ip_block_id | default(nico_default_ip_block_id, true) | trim }}"
  prefix_length: "{{ nico_infra_prefix_length }}"
  management_vpc_id: "{{ nico_mgmt_vpc_id }}"
  cluster_cidrs: "{{ _cluster_cidrs }}"
_nico_instances:
  name_prefix: "{{ nico_infra_instance_name_prefix }}"
  operating_system_id: "{{ nico_default_operating_system_id }}"
  ssh_key_group_id: "{{ _order.parameters.ssh_key_group_id | default(nico_default_ssh_key_group_id, true) | trim }}"
  agent_namespace: "{{ nico_infra_infraenv_namespace }}"
  infraenv: "{{ nico_infra_infraenv_name }}"
  dns_server: "{{ nico_infra_ipxe_dns_server }}"
  validate_script_certs: "{{ nico_infra_validate_certs }}"
