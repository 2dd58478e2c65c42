- name: Check the request
  rackwright.osac.fabric_domain_info: {job: "{{ job_input }}"}
  register: _request

- name: Make or remove the server cluster
  rackwright.osac.netris_fabric_domain:
    controller: "{{ _netris }}"
    state: "{{ fabric_domain_state }}"
    template_id: "{{ netris_fabric_domain_template_id or omit }}"
    classes: "{{ netris_resource_class_map }}"
    timeout: "{{ fabric_domain_timeout }}"
  args: "{{ _request.domain }}"
  register: _made

- name: Hand back the result
  rackwright.osac.job_result: {job: "{{ job_input }}", outcome: "{{ _made }}"}
