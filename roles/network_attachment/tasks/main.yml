- name: Find the host and its Subnets
  rackwright.osac.instance_info:
    job: "{{ job_input }}"
    resource: "{{ bare_metal_instance }}"
    kinds: [BareMetalInstance]
    strategies: [netris]
    strategy: "{{ template_id_override | default(omit) }}"
    state: "{{ network_attachment_state | trim | lower }}"
  register: _host

- name: Move the ports
  when: _host.attachments | length > 0
  rackwright.osac.netris_host_ports:
    controller: "{{ _netris }}"
    state: "{{ network_attachment_state | trim | lower }}"
    server: "{{ _host.server }}"
    attachments: "{{ _host.attachments }}"
    isolate: "{{ _host.isolate | default(false) }}"
    provisioning_vnet: "{{ netris_bm_provisioning_vnet }}"
    pause: "{{ netris_port_settle_seconds }}"
    lock_namespace: "{{ _vnet_lock_namespace }}"
    timeout: "{{ netris_vnet_timeout }}"
