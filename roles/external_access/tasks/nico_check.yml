- name: Read the ClusterOrder
  rackwright.osac.resource_info: {kind: ClusterOrder, namespace: "{{ cluster_order.metadata.namespace }}", name: "{{ cluster_order.metadata.name }}"}
  register: _live_order

- name: Find its Tenant, which has the cluster's ASN
  rackwright.osac.resource_info:
    kind: Tenant
    namespace: "{{ _job_namespace }}"
    name: "{{ _live_order.found.metadata.annotations['osac.openshift.io/tenant'] | default(undef('the ClusterOrder has no annotation osac.openshift.io/tenant')) }}"
  register: _tenant

- name: Check the ASNs
  rackwright.osac.check_bgp_peers: "{{ _bgp }}"

- name: Check the ingress network
  rackwright.osac.check_nico_address: "{{ _ingress_claim }}"
