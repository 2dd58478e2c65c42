- name: Check the request
  rackwright.osac.ingress_info: {job: "{{ job_input }}"}
  register: _request

- name: Make or remove the reservation
  when: _request.reservation is mapping
  rackwright.osac.netris_ingress_address:
    controller: "{{ _netris }}"
    state: "{{ cluster_ingress_ip_state }}"
  args: "{{ _request.reservation }}"
  register: _reserved

- name: Hand back the result
  rackwright.osac.job_result: {job: "{{ job_input }}", outcome: "{{ _reserved }}"}
