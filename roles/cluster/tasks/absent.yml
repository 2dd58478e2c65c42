- import_role: {name: cluster_infra, tasks_from: check}
- import_role: {name: external_access, tasks_from: check}
  when: not _is_supplied

- name: Take the cluster's lease
  rackwright.osac.lease: "{{ _lease }}"

- import_role: {name: hosted_cluster}
- import_role: {name: external_access}
  when: not _is_supplied
- import_role: {name: cluster_infra}

# The order's own goes last: it is what makes the operator run this job again.
- name: Remove the finalizers
  loop: "{{ _finalized | reverse | list }}"
  loop_control: {label: "{{ item.kind }}"}
  rackwright.osac.finalizer: {state: absent, finalizer: osac.openshift.io/infrastructure}
  args: "{{ item }}"

- name: Release the lease
  rackwright.osac.lease: {state: absent}
  args: "{{ _lease }}"
