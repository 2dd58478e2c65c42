# All that `rackwright audit` and `rackwright trace` need of the hub. Bind it with a ClusterRoleBinding.
# To ask the guest clusters too, add `get` on the Secrets that hold their kubeconfigs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackwright-audit
rules:
  - apiGroups: [osac.openshift.io]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [rackwright-ip-registry, nico-ip-registry]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters]
    verbs: [list]
  - apiGroups: [agent-install.openshift.io]
    resources: [agents, nmstateconfigs]
    verbs: [list]
  - apiGroups: [metallb.io]
    resources: [ipaddresspools]
    verbs: [list]
