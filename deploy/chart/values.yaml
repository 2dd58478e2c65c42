# Built from deploy/Containerfile.
image: ""
# A Secret whose key `token` is the operator's OSAC_AAP_TOKEN.
tokenSecret: rackwright-token
# A Secret of the type kubernetes.io/tls. Empty: plain HTTP.
tlsSecret: ""
# A Secret whose key `users.yml` lists named users. Or set settings.users.kubernetes.
usersSecret: ""
# A Secret whose key `url` is told when a job waits for a reviewer or has failed.
webhookSecret: ""
# local: jobs are processes in the server's Pod. kubernetes: each is a Job.
executor: kubernetes
# More flags for `rackwright serve`, such as --project or --max-jobs.
extraArgs: []
# The settings file. The chart fills in what the Kubernetes executor needs.
settings: {}
# What each job gets, as from AAP's instance groups. A template belongs to the first group, by `order`, that names it.
# A group may also have env, serviceAccountName, and `remoteCluster: true`. Later entries of envFrom win.
# With `groups: null` and --project, each job gets the instance group that the project's config-as-code gives it.
groups:
  network:
    order: 1
    templates:
      ["*-virtual-network", "*-subnet", "*-security-group", "*-nat-gateway", "*-external-ip*", "*-public-ip*", "*-network-resources",
       "*-network-attachment", "*-dhcp-lease", "*-fabric-domain", "*-cluster-ingress-ip"]
    remoteCluster: true
    envFrom:
      - configMapRef: {name: network-fulfillment-ig, optional: true}
      - secretRef: {name: network-fulfillment-ig, optional: true}
  compute:
    order: 2
    templates: ["*-compute-instance"]
    remoteCluster: true
    env:
      - {name: OSAC_COMPUTE_INSTANCE_OPERATIONS_NAMESPACE_DEFAULT, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    envFrom:
      - secretRef: {name: compute-instance-operations-ig, optional: true}
      - secretRef: {name: storage-operations-ig, optional: true}
      - configMapRef: {name: storage-operations-ig, optional: true}
  storage:
    order: 3
    templates: ["*-tenant-storage-backend", "*-tenant-cluster-storage"]
    envFrom:
      - secretRef: {name: storage-operations-ig, optional: true}
      - configMapRef: {name: storage-operations-ig, optional: true}
  baremetal:
    order: 4
    templates: ["*-bare-metal-pool", "*-bare-metal-instance"]
    env:
      - {name: OS_CLIENT_CONFIG_FILE, value: /etc/openstack/clouds.yaml}
    envFrom:
      - secretRef: {name: bare-metal-fulfillment-ig, optional: true}
    mounts:
      /etc/openstack: {secret: {secretName: osac-os-clouds, optional: true}}
  publish:
    order: 5
    templates: ["*-publish-templates"]
    # OSAC's chart makes it.
    serviceAccountName: template-publisher
    env:
      - {name: OSAC_PUBLISH_TEMPLATES_NAMESPACE_DEFAULT, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: SSL_CERT_FILE, value: /certs/bundle.pem}
    envFrom:
      - configMapRef: {name: publish-templates-ig, optional: true}
    mounts:
      /certs: {configMap: {name: ca-bundle, optional: true}}
  # In AAP these get neither the cluster group's secrets nor its rights.
  plain:
    order: 6
    templates: ["*-config-as-code", "*-post-install"]
    serviceAccountName: default
  cluster:
    order: 9
    templates: ["*"]
    envFrom:
      - configMapRef: {name: cluster-fulfillment-ig, optional: true}
      - secretRef: {name: cluster-fulfillment-ig, optional: true}
    mounts:
      /var/config/agentless-net: {configMap: {name: agentless-net-inventory, optional: true}}
      /var/config/import-agents: {configMap: {name: import-agents-inventory, optional: true}}
      /var/secrets/bcm-certs: {secret: {secretName: bcm-certs, optional: true}}
# What the project's config-as-code is rendered with, such as OSAC_IMPORT_AGENTS_ENABLED. No job gets it.
configAsCodeSecret: config-as-code-ig
# More for every job. It outranks the groups' own.
envFrom: []
# The kubeconfig of the cluster that has MetalLB and the VMs, if that is not this one. It becomes
# OSAC_REMOTE_CLUSTER_KUBECONFIG.
remoteCluster:
  secretName: ""
  key: kubeconfig
ssh:
  # A discovery image makes a new host key at each boot, so a job trusts the first key that a host shows it.
  strictHostKeyChecking: accept-new
  # Lines of known_hosts, for machines that keep their key, such as the bastion.
  knownHosts: ""
# Where the Agents, the InfraEnv and the address claims are.
agentNamespace: hardware-inventory
# The rights for the strategy metallb-l2 on this cluster. Needs the namespace metallb-system.
metallb: false
storage:
  size: 5Gi
  className: ""
# After SIGTERM, how long jobs in the server's Pod may go on.
drainSeconds: 600
resources:
  requests: {cpu: 50m, memory: 64Mi}
# Outside OpenShift, set fsGroup so that the server can write to its volume.
podSecurityContext: {}
