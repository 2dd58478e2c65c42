- name: Check the request
  rackwright.osac.access_info:
    state: "{{ external_access_state }}"
    order: "{{ cluster_order }}"
    name: "{{ external_access_name }}"
    backend: "{{ network_steps_collection }}"
    registry_namespace: "{{ ip_registry_namespace }}"
    ingress_vip: "{{ _ingress_vip if _state == 'present' else omit }}"
  register: _access

- name: Check that the DNS zone answers
  when: _has_dns
  rackwright.osac.dns_records:
    state: reachable
    names: "{{ _names }}"
  args: "{{ _dns }}"

- import_tasks: nico_check.yml
  when: [_backend == 'nico', _state == 'present']
