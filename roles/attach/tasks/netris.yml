- name: Find the address and its target
  rackwright.osac.attachment_info:
    job: "{{ job_input }}"
    resource: "{{ external_ip_attachment }}"
    instance_namespace: "{{ baremetal_instance_namespace }}"
  register: _ends

- name: Find the target's VPC
  rackwright.osac.netris_vpc_info: "{{ _ends.network or _management_vpc }}"
  args:
    controller: "{{ _netris }}"
    setting: "{{ 'the target' if _ends.network else 'NETRIS_MGMT_VPC_ID' }}"
  register: _vpc

- name: Forward the address to its target
  rackwright.osac.netris_external_ip_rule:
    controller: "{{ _netris }}"
    owner: "{{ _request.owner }}"
    external_ip: "{{ _ends.external_ip }}"
    reserved_address: "{{ _ends.reserved_address | default(omit) }}"
    rule: "{{ dict(_request.rule, vpc_id=_vpc.id, target=_ends.target) }}"
    older_rule: "{{ _request.older_rule }}"
