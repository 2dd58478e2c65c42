_management_vpc: {id: "{{ netris_mgmt_vpc_id }}", name: "{{ netris_mgmt_vpc_name }}"}

_server: "{{ network_attachment.host_name | default(netris_server_name) | default(inventory_hostname) }}"
_host: "{{ _server if inventory_hostname == 'localhost' else inventory_hostname }}"
_needs_sudo: "{{ hostvars[_host].ansible_shell_type | default('sh') not in ['powershell', 'cmd'] }}"
_port:
  controller: "{{ _netris }}"
  server: "{{ _server }}"
  port: "{{ network_attachment.logical_interface_name }}"
  vnet: "{{ network_attachment.vnet_name | default(_subnet.found.metadata.name) }}"
  lock_namespace: "{{ _vnet_lock_namespace }}"
  timeout: "{{ netris_vnet_timeout }}"
_addressing:
  interface: "{{ network_attachment.interface | default(network_attachment.logical_interface_name) }}"
  address: "{{ network_attachment.address }}"
  gateway: "{{ network_attachment.gateway | default(omit) }}"
  routes: "{{ network_attachment.routes | default([]) }}"
  rollback_after: "{{ host_network_rollback_seconds }}"
