- &find
  name: Find the address and its target
  rackwright.osac.attachment_info:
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
  rackwright.osac.netris_nat:
    controller: "{{ _netris }}"
    rules:
      - "{{ dict(_rule, vpc_id=_vpc.id, public_address=_ends.address, target=_ends.target) }}"
  register: _forwarded

- <<: *find
  name: Check that the ExternalIP was not freed meanwhile
  when: _forwarded is changed
  register: _held
  failed_when: _held is failed or _held.address != _ends.address
