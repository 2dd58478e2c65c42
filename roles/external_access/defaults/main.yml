# Publishes a cluster's API and ingress, then annotates its ClusterOrder with both VIPs.
# `rackwright doc settings` has the controller's settings.

# present or absent
external_access_state: present

cluster_order: "{{ job_resource }}"
external_access_name: "{{ cluster_order.metadata.name | default('') }}"
# By default, the one namespace that is labelled for the order.
external_access_namespace: "{{ cluster_working_namespace | default(_labelled_namespace) }}"

# Also read: server_cluster_vpc_id, the VPC of the ingress rules. By default it is that of the Netris server cluster.
# With ci.steps, the ingress VIP:
external_access_ingress_ip: ""

# netris.steps: as for cluster_infra. It tells which of a server cluster's V-Nets the hosts are in.
netris_resource_class_map: "{{ lookup('rackwright.osac.setting', 'NETRIS_RESOURCE_CLASS_MAP') }}"

# nico.steps: the ingress VIP comes from this network.
nico_ingress_cidr: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_INGRESS_CIDR') }}"
nico_ip_registry_namespace: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_IP_REGISTRY_NAMESPACE') or ip_registry_namespace }}"
# The workers' peer ASN: one number, or a map by node. A node without one asks its own metadata service.
nico_peer_asn: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_PEER_ASN') }}"
nico_metadata_url: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_METADATA_URL') }}"
# An image with curl, for the Pod that asks.
nico_metadata_image: "{{ lookup('rackwright.osac.setting', 'NVIDIA_BMM_METADATA_IMAGE') }}"

# agentless_net.steps: the network nodes are the group net_nodes, from -i or else from this file.
agentless_net_inventory_file: /var/config/agentless-net/inventory.yml
agentless_net_net_node_ipam_state_file: "{{ lookup('rackwright.osac.setting', 'AGENTLESS_NET_IPAM_STATE_FILE') }}"
agentless_net_public_ip_pool_start: "{{ lookup('rackwright.osac.setting', 'AGENTLESS_NET_PUBLIC_IP_POOL_START') }}"
agentless_net_public_ip_pool_end: "{{ lookup('rackwright.osac.setting', 'AGENTLESS_NET_PUBLIC_IP_POOL_END') }}"
# The ingress VIP is its tenth address from the end.
agentless_net_subnet_cidr: "{{ lookup('rackwright.osac.setting', 'AGENTLESS_NET_SUBNET_CIDR') }}"

external_access_base_domain: "{{ lookup('rackwright.osac.setting', 'EXTERNAL_ACCESS_BASE_DOMAIN') }}"
# Records are set only if the base domain is one of these.
external_access_supported_base_domains: >-
  {{ lookup('rackwright.osac.setting', 'EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS') }}
external_access_dns_ttl: 1800
# dns.route53.dns, dns.rfc2136.dns or dns.noop.dns
dns_class: "{{ lookup('rackwright.osac.setting', 'DNS_CLASS') }}"
# By default, the base domain.
dns_zone: "{{ lookup('rackwright.osac.setting', 'DNS_ZONE') or _base_domain }}"
# The server whose answers end the wait. By default, the RFC 2136 server or this machine's resolver.
dns_resolver: "{{ lookup('rackwright.osac.setting', 'DNS_RESOLVER') }}"
# RFC 2136
dns_server: "{{ lookup('rackwright.osac.setting', 'DNS_SERVER') }}"
dns_tsig_key_name: "{{ lookup('rackwright.osac.setting', 'DNS_TSIG_KEY_NAME') }}"
dns_tsig_secret: "{{ lookup('rackwright.osac.setting', 'DNS_TSIG_SECRET') }}"
dns_tsig_algorithm: "{{ lookup('rackwright.osac.setting', 'DNS_TSIG_ALGORITHM') }}"

# Each wait's deadline in seconds: by default, the product of upstream's two variables.
external_access_wait_timeout: "{{ external_access_resource_wait_retries | float * external_access_resource_wait_delay | float }}"
external_access_resource_wait_retries: 360
external_access_resource_wait_delay: 5
