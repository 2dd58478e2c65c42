# What the built-in roles and the server may do. A project's playbooks may need more.

# Each cluster's objects are in a namespace of its own, so these cannot be narrowed to one.
clusters:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [hypershift.openshift.io], resources: [hostedclusters, nodepools], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [cluster.open-cluster-management.io], resources: [managedclusters], verbs: [get, list, watch, delete]}
  - {apiGroups: [osac.openshift.io], resources: [clusterorders, externalips, publicips], verbs: [get, list, patch]}
  - {apiGroups: [osac.openshift.io], resources: [externalips/status, publicips/status], verbs: [patch]}
  - apiGroups: [osac.openshift.io]
    resources: [baremetalinstances, externalipattachments, externalippools, natgateways, publicippools, securitygroups, subnets, tenants, virtualnetworks]
    verbs: [get, list]

claims:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, patch, delete]}

# In the Agents' namespace, and beside the orders, where the operator keeps the Agents that it supplies.
agents:
  # A job grants HyperShift every verb on Agents, and so must have them itself.
  - {apiGroups: [agent-install.openshift.io], resources: [agents], verbs: ["*"]}
  - {apiGroups: [agent-install.openshift.io], resources: [infraenvs], verbs: [get, list, watch, patch]}
  - {apiGroups: [agent-install.openshift.io], resources: [nmstateconfigs], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [capi-provider-role], verbs: [get, patch]}

leases:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, patch, delete]}

machines:
  - {apiGroups: [""], resources: [services], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, patch]}
  - {apiGroups: [osac.openshift.io], resources: [computeinstances], verbs: [get, list, patch]}

pools:
  - {apiGroups: [metallb.io], resources: [ipaddresspools, l2advertisements], verbs: [get, list, watch, create, patch, delete]}

executor:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
  # OSAC's playbooks leave their Leases behind.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, delete]}

# With settings.users.kubernetes, the server asks who a token is and what they may do.
users:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

# With settings.audit: what an audit reads beyond the jobs' other rights.
audit:
  - {apiGroups: [osac.openshift.io], resources: ["*"], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [agent-install.openshift.io], resources: [agents, nmstateconfigs], verbs: [list]}
  - {apiGroups: [metallb.io], resources: [ipaddresspools], verbs: [list]}
