# Gives a cluster its hosts and their network, on Netris or NICo, or takes them back.
# `rackwright doc settings` has the controllers' settings.

# present or absent
cluster_infra_state: present
cluster_order: "{{ job_resource }}"
cluster_infra_name: "{{ cluster_order.metadata.name }}"
# Also read: cluster_infra_node_requests. Each wait's deadline, in seconds:
cluster_infra_timeout: 1800
# The same for the workers that the operator supplies, which have to be installed first.
cluster_infra_workers_timeout: 3600

# By resource class: server_cluster_template_id, mgmt_interface and vpc_interfaces.
netris_resource_class_map: "{{ lookup('rackwright.osac.setting', 'NETRIS_RESOURCE_CLASS_MAP') }}"
netris_agent_server_name_label: netris.server/name
netris_server_cluster_tags: []
hosted_cluster_default_infraenv: infraenv
# A route that keeps the hosts reachable once their default route has moved.
server_mgmt_route_destination: "{{ lookup('rackwright.osac.setting', 'SERVER_MGMT_ROUTE_DESTINATION') }}"
server_mgmt_route_gateway: "{{ lookup('rackwright.osac.setting', 'SERVER_MGMT_ROUTE_GATEWAY') }}"
# Configure each new host over SSH before it is approved.
nmstate_config_apply_live: "{{ lookup('rackwright.osac.setting', 'NMSTATE_CONFIG_APPLY_LIVE') }}"

# NICo. The order's parameters vpc_id, vpc_prefix_id, ip_block_id and ssh_key_group_id outrank these.
nico_network_virtualization_type: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_NETWORK_VIRTUALIZATION_TYPE') }}"
nico_mgmt_vpc_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_MGMT_VPC_ID') }}"
nico_default_ip_block_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_IP_BLOCK_ID') }}"
nico_default_operating_system_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_OS_ID') }}"
nico_default_ssh_key_group_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_SSH_KEY_GROUP_ID') }}"
nico_infra_prefix_length: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_PREFIX_LENGTH') }}"
nico_infra_vpc_name_prefix: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_VPC_NAME_PREFIX') }}"
nico_infra_instance_name_prefix: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_INSTANCE_NAME_PREFIX') }}"
nico_infra_configmap_namespace: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_CONFIGMAP_NAMESPACE') or ip_registry_namespace }}"
nico_infra_infraenv_namespace: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_INFRAENV_NAMESPACE') or default_agent_namespace }}"
nico_infra_infraenv_name: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_INFRAENV_NAME') }}"
nico_infra_ipxe_dns_server: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_IPXE_DNS_SERVER') }}"
# Check the certificate of the server that has the boot script.
nico_infra_validate_certs: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_VALIDATE_CERTS') }}"
# They replace cluster_infra_timeout. A site reports every three minutes, and each step needs a report or two.
nico_infra_create_timeout: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_CREATE_TIMEOUT') or cluster_infra_timeout }}"
nico_infra_delete_timeout: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DELETE_TIMEOUT') or cluster_infra_timeout }}"
