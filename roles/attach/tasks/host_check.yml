- name: Check the network attachment
  assert:
    quiet: true
    that:
      - network_attachment.logical_interface_name is defined
      - network_attachment.subnet_ref is defined or network_attachment.vnet_name is defined
    fail_msg: network_attachment needs logical_interface_name, and subnet_ref or vnet_name

- name: Find the Subnet, whose name is the V-Net's
  when: network_attachment.vnet_name is undefined
  delegate_to: localhost
  rackwright.osac.resource_info: {kind: Subnet, uuid: "{{ network_attachment.subnet_ref }}"}
  register: _subnet

- name: Add the host that a job names
  when: [network_attachment.address is defined, inventory_hostname == 'localhost', _server not in groups.all]
  changed_when: false
  add_host:
    name: "{{ _server | string }}"
    ansible_host: "{{ network_attachment.ssh_address | default(_server) }}"
  args: "{{ _server_login }}"

- name: Check the address, and that the host answers
  when: network_attachment.address is defined
  delegate_to: "{{ _host }}"
  become: "{{ _needs_sudo }}"
  rackwright.osac.check_host_network: "{{ _addressing }}"
