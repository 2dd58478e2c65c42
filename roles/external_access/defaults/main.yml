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
netris_resource_class_map: "{{ lookup('env', 'NETRIS_RESOURCE_CLASS_MAP') | trim | default('{}', true) | from_json }}"

# nico.steps: the ingress VIP comes from this network.
nico_ingress_cidr: "{{ lookup('env', 'NVIDIA_BMM_INGRESS_CIDR') | trim }}"
nico_ip_registry_namespace: "{{ lookup('env', 'NVIDIA_BMM_IP_REGISTRY_NAMESPACE') | trim | default(ip_registry_namespace, true) }}"
# The workers' peer ASN: one number, or a map by node. A node without one asks its own metadata service.
nico_peer_asn: "{{ lookup('env', 'NVIDIA_BMM_PEER_ASN') | trim }}"
nico_metadata_url: "{{ lookup('env', 'NVIDIA_BMM_METADATA_URL') | trim | default('http://169.254.169.254:7777/latest/meta-data/asn', true) }}"
# An image with curl, for the Pod that asks.
nico_metadata_image: "{{ lookup('env', 'NVIDIA_BMM_METADATA_IMAGE') | trim | default('registry.access.redhat.com/ubi9/ubi-minimal', true) }}"

# agentless_net.steps: the network nodes are the group net_nodes, from -i or else from this file.
agentless_net_inventory_file: /var/config/agentless-net/inventory.yml
agentless_net_net_node_ipam_state_file: "{{ lookup('env', 'AGENTLESS_NET_IPAM_STATE_FILE') | trim | default('/etc/osac/network_state.json', true) }}"
agentless_net_public_ip_pool_start: "{{ lookup('env', 'AGENTLESS_NET_PUBLIC_IP_POOL_START') | trim }}"
agentless_net_public_ip_pool_end: "{{ lookup('env', 'AGENTLESS_NET_PUBLIC_IP_POOL_END') | trim }}"
# The ingress VIP is its tenth address from the end.
agentless_net_subnet_cidr: "{{ lookup('env', 'AGENTLESS_NET_SUBNET_CIDR') | trim }}"

external_access_base_domain: "{{ lookup('env', 'EXTERNAL_ACCESS_BASE_DOMAIN') | trim | default('box.massopen.cloud', true) }}"
# Records are set only if the base domain is one of these.
external_access_supported_base_domains: >-
  {{ lookup('env', 'EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS') | trim | default('box.massopen.cloud', true) }}
external_access_dns_ttl: 1800
# dns.route53.dns, dns.rfc2136.dns or dns.noop.dns
dns_class: "{{ lookup('env', 'DNS_CLASS') | trim | default('dns.route53.dns', true) }}"
dns_zone: "{{ lookup('env', 'DNS_ZONE') | trim | default(external_access_base_domain, true) }}"
# The server whose answers end the wait. By default, the RFC 2136 server or this machine's resolver.
dns_resolver: "{{ lookup('env', 'DNS_RESOLVER') | trim }}"
# RFC 2136
dns_server: "{{ lookup('env', 'DNS_SERVER') | trim }}"
dns_tsig_key_name: "{{ lookup('env', 'DNS_TSIG_KEY_NAME') | trim }}"
dns_tsig_secret: "{{ lookup('env', 'DNS_TSIG_SECRET') | trim }}"
dns_tsig_algorithm: "{{ lookup('env', 'DNS_TSIG_ALGORITHM') | trim | default('hmac-sha256', true) }}"

# Each wait's deadline in seconds: by default, the product of upstream's two variables.
external_access_wait_timeout: "{{ external_access_resource_wait_retries | float * external_access_resource_wait_delay | float }}"
external_access_resource_wait_retries: 360
external_access_resource_wait_delay: 5
