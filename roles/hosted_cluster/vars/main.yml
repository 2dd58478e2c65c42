_state: "{{ hosted_cluster_state | trim | lower }}"
_owned:
  owner_label: [osac.openshift.io/clusterorder, "{{ hosted_cluster_name }}"]
  prune: {apiVersion: hypershift.openshift.io/v1beta1, kind: NodePool, namespace: "{{ _order.namespace }}"}
_node_pool_names: "{{ _order.node_pools | map(attribute='name') }}"
_pull_secret: {apiVersion: v1, kind: Secret, metadata: {namespace: "{{ _order.namespace }}", name: "pullsecret-cluster-{{ hosted_cluster_name }}"}}
_dns_name: '[a-z0-9]([a-z0-9-]*[a-z0-9])?([.][a-z0-9]([a-z0-9-]*[a-z0-9])?)*$'
