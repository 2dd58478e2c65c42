- import_tasks: check.yml

- name: Make the HostedCluster and its NodePools
  when: _state == 'present'
  rackwright.osac.objects:
    definitions: "{{ lookup('template', 'hosted-cluster.yaml.j2') | from_yaml_all }}"
    timeout: 60
  args: "{{ _owned }}"

- name: Remove the HostedCluster and its NodePools
  when: [_state == 'absent', _order.is_ours]
  rackwright.osac.objects:
    state: absent
    definitions:
      - {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: "{{ hosted_cluster_name }}"}}
      - {apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, metadata: {namespace: "{{ _order.namespace }}", name: "{{ hosted_cluster_name }}"}}
    timeout: "{{ hosted_cluster_delete_timeout }}"
  args: "{{ _owned }}"

# Last: HyperShift needs them until it is done.
- name: Remove its Secrets
  when: [_state == 'absent', _order.is_ours]
  rackwright.osac.objects:
    state: absent
    definitions:
      - "{{ omit if _order.has_pull_secret else _pull_secret }}"
      - {apiVersion: v1, kind: Secret, metadata: {namespace: "{{ _order.namespace }}", name: "sshkey-cluster-{{ hosted_cluster_name }}"}}
    owner_label: "{{ _owned.owner_label }}"
    timeout: 60
