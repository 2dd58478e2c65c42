- name: Check the request
  rackwright.osac.request_info:
    job: "{{ job_input }}"
    resource: "{{ external_ip_attachment }}"
    kinds: [ExternalIPAttachment, PublicIPAttachment, PublicIP]
    strategies: [metallb-l2, netris]
    strategy: "{{ template_id_override | default(omit) }}"
  register: _request
