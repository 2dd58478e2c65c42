- name: Check the request
  rackwright.osac.request_info:
    resource: "{{ bare_metal_instance }}"
    kinds: [BareMetalInstance]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"

- name: Find the host and its Subnets
  rackwright.osac.instance_info:
    resource: "{{ bare_metal_instance }}"
    macs: "{{ network_attachment_macs }}"
  register: _host

- name: Wait for the leases
  rackwright.osac.netris_leases:
    controller: "{{ _netris }}"
    server: "{{ _host.server }}"
    attachments: "{{ _host.attachments }}"
    timeout: "{{ dhcp_lease_timeout }}"
  register: _found

- name: Hand back the leases
  set_stats:
    aggregate: false
    data: {leases: "{{ _found.leases }}"}
