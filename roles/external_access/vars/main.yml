_state: "{{ external_access_state | trim | lower }}"
_labelled: "{{ _working_namespaces.resources | map(attribute='metadata.name') }}"
# The label does not tell orders of the same name apart. The operator's name for the namespace does.
_operators_namespace: "{{ cluster_order.metadata.namespace | default('') }}-{{ external_access_name }}"
_labelled_namespace: >-
  {{ _labelled[0] if _labelled | length == 1 else _operators_namespace if _operators_namespace in _labelled else
     undef(_labelled | length ~ ' namespaces are labelled osac.openshift.io/clusterorder='
           ~ external_access_name ~ ', not one: set cluster_working_namespace') }}

_base_domain: "{{ external_access_base_domain }}"
_domain: "{{ external_access_name }}.{{ _base_domain | trim }}"
_names:
  - api.{{ _domain }}
  - api-int.{{ _domain }}
  - "*.apps.{{ _domain }}"
# Of those names, in their order.
_addresses: ["{{ _api_address }}", "{{ _api_address }}", "{{ _apps_address }}"]
_has_dns: >-
  {{ _base_domain | trim | lower | trim('.') in
     ([external_access_supported_base_domains] | flatten | join(',') | lower | split(',') | map('trim') | map('trim', '.')) }}
_dns:
  provider: "{{ dns_class }}"
  zone: "{{ dns_zone }}"
  ttl: "{{ external_access_dns_ttl }}"
  resolver: "{{ dns_resolver }}"
  timeout: "{{ external_access_wait_timeout }}"
  rfc2136:
    server: "{{ dns_server }}"
    key_name: "{{ dns_tsig_key_name }}"
    key_secret: "{{ dns_tsig_secret }}"
    key_algorithm: "{{ dns_tsig_algorithm }}"

_ingress_vips:
  netris: "{{ _cluster_network.ingress_vip | default('') }}"
  agentless_net: "{{ agentless_net_subnet_cidr | ansible.utils.nthhost(-10) or agentless_net_subnet_cidr }}"
  nico: "{{ _claimed.address | default('') }}"
  ci: "{{ external_access_ingress_ip }}"
_ingress_vip: "{{ _ingress_vips[_backend] | default('', true) | trim }}"

_hosted_cluster:
  name: "{{ cluster_order.metadata.name }}"
  namespace: "{{ cluster_working_namespace | default(external_access_namespace) }}"
  timeout: "{{ external_access_wait_timeout }}"
_metallb: "{{ lookup('template', 'metallb.yaml.j2') | from_yaml_all }}"

_ingress_claim:
  cluster: "{{ external_access_name }}"
  cidr: "{{ nico_ingress_cidr }}"
  cluster_cidrs: "{{ _cluster_cidrs }}"
  registry_namespace: "{{ nico_ip_registry_namespace }}"
_node_requests: "{{ cluster_order.spec.nodeRequests | default([], true) }}"
_bgp:
  local_asn: >-
    {{ _tenant.found.metadata.annotations['osac.openshift.io/bgp-asn']
       | default(undef('the Tenant ' ~ _tenant.found.metadata.name ~ ' has no annotation osac.openshift.io/bgp-asn')) }}
  peer_asn: "{{ nico_peer_asn }}"
  metadata_url: "{{ nico_metadata_url }}"
  probe_image: "{{ nico_metadata_image }}"
  workers: "{{ _node_requests | unique(attribute='nodeSet' if _node_requests[0].nodeSet is defined else 'resourceClass') | sum(attribute='numberOfNodes') or 1 }}"
  timeout: "{{ external_access_wait_timeout }}"

_state_file:
  file: "{{ agentless_net_net_node_ipam_state_file }}"
  key: "{{ external_access_namespace }}-{{ external_access_name }}"

# Upstream's names and comments, so that either tool can remove what the other made.
_api_rule:
  name: "{{ external_access_name }}-api-dnat"
  comment: OSAC API DNAT for {{ external_access_name }}
_http_rule:
  name: "{{ external_access_name }}-ingress-http-dnat"
  comment: OSAC ingress HTTP DNAT for {{ external_access_name }}
_https_rule:
  name: "{{ external_access_name }}-ingress-https-dnat"
  comment: OSAC ingress HTTPS DNAT for {{ external_access_name }}
_claims:
  controller: "{{ _netris }}"
  registry_namespace: "{{ ip_registry_namespace }}"
  owner: "{{ _access.owner }}"
  use_edge_addresses: "{{ netris_use_edge_addresses }}"
_management_vpc_query:
  controller: "{{ _netris }}"
  id: "{{ netris_mgmt_vpc_id }}"
  name: "{{ netris_mgmt_vpc_name }}"
  setting: NETRIS_MGMT_VPC_ID
