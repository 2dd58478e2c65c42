# The settings that the other roles share. A variable outranks its environment variable.

# The job's resource, from the operator or from --resource.
job_resource: "{{ osac_job_vars.resource | default(ansible_eda.event.payload) | default({}) }}"
# All that the operator sent. If it names a task, a role reads its request from here.
job_input: "{{ osac_job_vars | default({}) }}"

# netris.steps, nico.steps, agentless_net.steps, or ci.steps for DNS without NAT
network_steps_collection: "{{ lookup('rackwright.osac.setting', 'NETWORK_STEPS_COLLECTION') }}"
# Where address claims and records are kept.
ip_registry_namespace: "{{ lookup('rackwright.osac.setting', 'RACKWRIGHT_REGISTRY_NAMESPACE') }}"
default_agent_namespace: "{{ lookup('rackwright.osac.setting', 'RACKWRIGHT_AGENT_NAMESPACE') }}"
# The cluster that has MetalLB and the VMs, as the path of a kubeconfig. Empty: the hub.
remote_cluster_kubeconfig: "{{ lookup('rackwright.osac.setting', 'OSAC_REMOTE_CLUSTER_KUBECONFIG') }}"
# Seconds for MetalLB to give or free an address.
metallb_timeout: 600

netris_controller_url: "{{ lookup('rackwright.osac.setting', 'NETRIS_CONTROLLER_URL') }}"
netris_username: "{{ lookup('rackwright.osac.setting', 'NETRIS_USERNAME') }}"
netris_password: "{{ lookup('rackwright.osac.setting', 'NETRIS_PASSWORD') }}"
netris_site_id: "{{ lookup('rackwright.osac.setting', 'NETRIS_SITE_ID') }}"
netris_tenant_id: "{{ lookup('rackwright.osac.setting', 'NETRIS_TENANT_ID') }}"
netris_mgmt_vpc_id: "{{ lookup('rackwright.osac.setting', 'NETRIS_MGMT_VPC_ID') }}"
netris_mgmt_vpc_name: "{{ lookup('rackwright.osac.setting', 'NETRIS_MGMT_VPC_NAME') }}"
# The site of each region. Others are on NETRIS_SITE_ID.
netris_region_site_map: {}
netris_timeout: 30
netris_validate_certs: true
# A PEM file with the authorities that signed the controller's certificate. Empty: the system's.
netris_ca_path: "{{ lookup('rackwright.osac.setting', 'NETRIS_CA_PATH') }}"
# The ingress VIP, which must lie in the cluster's network. auto: that network's address 28. Empty: publish only the API.
netris_metallb_ingress_ip: auto
# The hosts' gateway, with its prefix length. auto: that of the server cluster's V-Net, or 192.168.101.1/24 if it has none.
netris_template_ipv4_gateway: auto
# Seconds for a change to a V-Net to reach the switches.
netris_vnet_timeout: 300
# Also hand out a pool's network and broadcast addresses.
netris_use_edge_addresses: false
# Take a Lease around each change of a V-Net. Without it, two jobs can overwrite each other's ports.
netris_vnet_lock: true

nico_api_url: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_API_URL') }}"
nico_org: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_ORG') }}"
# nico, carbide or forge
nico_api_path_prefix: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_API_PATH_PREFIX') }}"
nico_ssa_token_url: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_SSA_TOKEN_URL') }}"
nico_client_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_CLIENT_ID') }}"
nico_client_secret: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_CLIENT_SECRET') }}"
nico_oauth_scope: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_DEFAULT_OAUTH_SCOPE') }}"
nico_site_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_SITE_ID') }}"
nico_tenant_id: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_TENANT_ID') }}"

# For a host that is in no inventory. The keys are SERVER_SSH_KEY and SERVER_SSH_BASTION_KEY.
server_ssh_user: core
server_ssh_bastion_host: "{{ lookup('rackwright.osac.setting', 'SERVER_SSH_BASTION_HOST') }}"
server_ssh_bastion_user: "{{ lookup('rackwright.osac.setting', 'SERVER_SSH_BASTION_USER') }}"
# Such as `-o StrictHostKeyChecking=accept-new`.
server_ssh_options: "{{ lookup('rackwright.osac.setting', 'SERVER_SSH_OPTIONS') }}"
# A host undoes a change to its network after this long unless we have reached it again.
host_network_rollback_seconds: 120
