_state: "{{ hosted_cluster_state | trim | lower }}"
_owned:
  owner_label: [osac.openshift.io/clusterorder, "{{ hosted_cluster_name }}"]
  prune: {apiVersion: hypershift.openshift.io/v1beta1, kind: NodePool, namespace: "{{ _order.namespace }}"}
_node_pool_names: "{{ ['nodepool'] | product([hosted_cluster_name], _order.node_requests | map(attribute='resourceClass')) | map('join', '-') }}"
_dns_name: '[a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*$'
