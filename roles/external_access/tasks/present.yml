- import_tasks: namespace.yml

# A repair from an audit leaves the guest alone, unless it is the guest that is wrong.
- name: Look at the guest cluster meanwhile
  when: [_backend != 'ci', external_access_namespace is defined, not _leaves_guest_alone | default(false)]
  rackwright.osac.read_guest_ahead: {definitions: "{{ _metallb }}"}
  args: "{{ _hosted_cluster }}"

- name: Wait for the API server's address
  rackwright.osac.api_endpoint:
    namespace: "{{ external_access_namespace }}-{{ external_access_name }}"
    timeout: "{{ external_access_wait_timeout }}"
    backend: "{{ _backend }}"
  register: _api

- name: Publish with {{ _backend }}
  include_tasks: "{{ _backend }}_present.yml"

- name: Annotate the ClusterOrder with its VIPs
  rackwright.osac.cluster_vips:
    name: "{{ cluster_order.metadata.name }}"
    namespace: "{{ cluster_order.metadata.namespace }}"
    api: "{{ _api.address }}"
    ingress: "{{ _ingress_vip }}"

- name: Leave upstream's facts for later steps
  set_fact:
    external_access_api_internal_ip: "{{ _api.address }}"
    external_access_kube_apiserver_port: "{{ _api.port }}"
    external_access_metallb_ingress_ip: "{{ _ingress_vip }}"
