# Makes a ClusterOrder's HostedCluster and NodePools, or removes them and waits until they are gone.

# present or absent
hosted_cluster_state: present
cluster_order: "{{ job_resource }}"
hosted_cluster_name: "{{ cluster_order.metadata.name }}"
# Also read: hosted_cluster_namespace or cluster_working_namespace, and hosted_cluster_node_requests.

# For where the order has neither the field nor the template parameter.
ocp_release_image: quay.io/openshift-release-dev/ocp-release:{{ '4.20.0' if cluster_order.spec.templateID | default('') is search('4_20') else '4.22.0' }}-multi
hosted_cluster_pod_cidr: 10.132.0.0/14
hosted_cluster_service_cidr: 172.31.0.0/16
# The Secret with the site's own pull_secret and ssh_public_key.
cluster_settings_default_credentials_secret_namespace: default
cluster_settings_default_credentials_secret_name: cluster-credentials

hosted_cluster_base_domain: "{{ lookup('rackwright.osac.setting', 'HOSTED_CLUSTER_BASE_DOMAIN') }}"
hosted_cluster_controller_availability_policy: "{{ lookup('rackwright.osac.setting', 'HOSTED_CLUSTER_CONTROLLER_AVAILABILITY_POLICY') }}"
hosted_cluster_infrastructure_availability_policy: "{{ lookup('rackwright.osac.setting', 'HOSTED_CLUSTER_INFRASTRUCTURE_AVAILABILITY_POLICY') }}"
# The operator keeps the Agents that it supplies beside the order.
hosted_cluster_default_agent_namespace: "{{ cluster_order.metadata.namespace if _order.is_supplied else default_agent_namespace }}"
# Seconds for HyperShift to take the cluster down.
hosted_cluster_delete_timeout: 7200
