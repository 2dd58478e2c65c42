- name: Check the request
  rackwright.osac.endpoint_info:
    job: "{{ job_input }}"
    base_domain: "{{ external_access_base_domain }}"
    supported_base_domains: "{{ [external_access_supported_base_domains] | flatten | join(',') }}"
  register: _request

- when: _request.step == 'refuse'
  block:
    # By these first words, the operator knows that it need not ask for a removal.
    - name: Say that no record was made
      set_stats:
        data:
          osac_error:
            message: "Cluster endpoint DNS publication rejected before DNS writes: {{ _request.reason }}"
            retryable: false

    - name: Refuse the base domain
      fail: {msg: "{{ _request.reason }}"}

- name: Set up MetalLB in the guest cluster, and wait for the ingress to have its address
  when: _request.step == 'ingress'
  rackwright.osac.guest_ingress:
    control_plane: "{{ _request.control_plane }}"
    address: "{{ _request.address }}"
    definitions: "{{ lookup('template', 'metallb.yaml.j2') | from_yaml_all }}"
    timeout: "{{ cluster_endpoints_timeout }}"
  vars:
    _ingress_vip: "{{ _request.address }}"

# That role has the settings for DNS.
- vars:
    _base_domain: "{{ _request.base_domain }}"
    _names: "{{ _request.names }}"
    external_access_wait_timeout: "{{ cluster_endpoints_timeout }}"
  block:
    - import_role: {name: external_access, tasks_from: dns}
      when: _request.step == 'publish'
      vars:
        _addresses: "{{ [_request.address] * _names | length }}"

    - import_role: {name: external_access, tasks_from: dns_absent}
      when: _request.step == 'withdraw'
