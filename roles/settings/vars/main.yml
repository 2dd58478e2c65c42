# The settings, as the modules take them.
_backend: "{{ network_steps_collection | trim | lower | regex_replace('[.]steps$', '') }}"
_netris:
  url: "{{ netris_controller_url }}"
  username: "{{ netris_username }}"
  password: "{{ netris_password }}"
  site_id: "{{ netris_site_id }}"
  tenant_id: "{{ netris_tenant_id }}"
  timeout: "{{ netris_timeout }}"
  validate_certs: "{{ netris_validate_certs }}"
  ca_path: "{{ netris_ca_path }}"
# For what lives in the VirtualNetwork that `_network` has found.
_network_region: "{{ _network.found.spec.region | default(none) }}"
_netris_of_region: "{{ dict(_netris, site_id=netris_region_site_map[_network_region] | default(netris_site_id)) }}"
_vnet_lock_namespace: "{{ ip_registry_namespace if netris_vnet_lock | bool else '' }}"
_nico:
  url: "{{ nico_api_url }}"
  org: "{{ nico_org }}"
  path_prefix: "{{ nico_api_path_prefix }}"
  token_url: "{{ nico_ssa_token_url }}"
  client_id: "{{ nico_client_id }}"
  client_secret: "{{ nico_client_secret }}"
  scope: "{{ nico_oauth_scope }}"
_metallb:
  remote_kubeconfig: "{{ remote_cluster_kubeconfig }}"
  registry_namespace: "{{ ip_registry_namespace }}"
  timeout: "{{ metallb_timeout }}"
_bastion: "{{ (server_ssh_bastion_user ~ '@' if server_ssh_bastion_user else '') ~ server_ssh_bastion_host }}"
_server_login:
  ansible_user: "{{ server_ssh_user }}"
  ansible_private_key: "{{ lookup('rackwright.osac.setting', 'SERVER_SSH_KEY') }}"
  ansible_ssh_extra_args: "{{ server_ssh_options }} {{ '-J ' ~ _bastion | quote if server_ssh_bastion_host else '' }}"
  rackwright_jump_private_key: "{{ lookup('rackwright.osac.setting', 'SERVER_SSH_BASTION_KEY') }}"
# Where OSAC's jobs keep their leases, and look for a cluster's order.
_job_namespace: "{{ lookup('rackwright.osac.setting', 'POD_NAMESPACE') or cluster_order.metadata.namespace }}"
# The defaults are hosted_cluster's, for when a role runs without it.
_cluster_cidrs:
  pod: "{{ cluster_order.spec.network.podCIDR | default(hosted_cluster_pod_cidr, true) | default('10.132.0.0/14') }}"
  service: "{{ cluster_order.spec.network.serviceCIDR | default(hosted_cluster_service_cidr, true) | default('172.31.0.0/16') }}"
# For netris_cluster_network.
_hosts_network:
  controller: "{{ _netris }}"
  classes: "{{ netris_resource_class_map }}"
  gateway: "{{ netris_template_ipv4_gateway | default('', true) }}"
  ingress_vip: "{{ netris_metallb_ingress_ip | default('', true) }}"
  current_vip: "{{ cluster_order.metadata.annotations['osac.openshift.io/ingress-endpoint'] | default('', true) }}"
  agent_namespace: "{{ default_agent_namespace }}"
  cluster_cidrs: "{{ _cluster_cidrs }}"
# cluster_infra makes it, and external_access counts its address among those that a cluster needs.
_snat_rule:
  name: "{{ cluster_infra_name | default(external_access_name) }}-snat"
  comment: OSAC SNAT for {{ cluster_infra_name | default(external_access_name) }}
