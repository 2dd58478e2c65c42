- name: Find the host and its Subnets
  rackwright.osac.instance_info:
    job: "{{ job_input }}"
    resource: "{{ bare_metal_instance }}"
    kinds: [BareMetalInstance]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
    macs: "{{ network_attachment_macs }}"
  register: _host

- name: Wait for the leases
  rackwright.osac.netris_leases:
    controller: "{{ _netris }}"
    server: "{{ _host.server }}"
    attachments: "{{ _host.attachments }}"
    timeout: "{{ dhcp_lease_timeout }}"
  register: _found

- name: Hand back the leases of a BareMetalInstance
  when: job_input.task is undefined
  set_stats:
    aggregate: false
    data: {leases: "{{ _found.leases }}"}

- name: Hand back the result
  rackwright.osac.job_result:
    job: "{{ job_input }}"
    outcome: {address: "{{ _found.leases[0].ip_address }}"}
