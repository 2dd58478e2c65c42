- import_role: {name: hosted_cluster, tasks_from: check}
- import_role: {name: cluster_infra, tasks_from: check}
- import_role: {name: external_access, tasks_from: check}
  when: not _is_supplied
- import_role: {name: external_access, tasks_from: netris_check}
  when: [_backend == 'netris', not _is_supplied]

- name: Take the cluster's lease
  rackwright.osac.lease: "{{ _lease }}"

- name: Add the finalizers
  loop: "{{ _finalized }}"
  loop_control: {label: "{{ item.kind }}"}
  rackwright.osac.finalizer: {finalizer: osac.openshift.io/infrastructure}
  args: "{{ item }}"

- import_role: {name: hosted_cluster}
- import_role: {name: cluster_infra}
# The operator publishes a cluster whose workers it supplies, with jobs of their own.
- import_role: {name: external_access}
  when: not _is_supplied

- name: Wait for the guest cluster
  rackwright.osac.guest_cluster:
    name: "{{ cluster_order.metadata.name }}"
    namespace: "{{ _whole_order.namespace }}"
    timeout: "{{ cluster_ready_timeout }}"
  register: _guest

- name: Wait for its nodes and operators
  rackwright.osac.cluster_readiness:
    kubeconfig: "{{ _guest.kubeconfig }}"
    name: "{{ cluster_order.metadata.name }}"
    namespace: "{{ _whole_order.namespace }}"
    nodes: "{{ _whole_order.node_requests | sum(attribute='numberOfNodes') }}"
    timeout: "{{ cluster_ready_timeout }}"
  register: _ready

- name: Record the nodes as the job's result
  set_stats:
    data: &observed {ready_nodes: "{{ _ready.ready_nodes }}", nodes_by_class: "{{ _ready.nodes_by_class }}"}

# It travels encrypted, and only to the workflow's later jobs.
- name: Hand the guest's kubeconfig to post-install
  when: awx_workflow_job_id is defined
  set_stats:
    data: {admin_kubeconfig: "{{ _guest.kubeconfig }}"}

- name: Report the nodes
  debug: {msg: *observed}

- name: Release the lease
  rackwright.osac.lease: {state: absent}
  args: "{{ _lease }}"
