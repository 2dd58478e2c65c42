- name: Add the host
  changed_when: false
  add_host:
    name: agent-{{ _host.name }}
    ansible_host: "{{ _host.ssh_address or undef('the Agent ' ~ _host.name ~ ' has no address on ' ~ _host.management_interface) }}"
  args: "{{ _server_login }}"

# The address is a stand-in: the host's own may not be known yet.
- name: Check that it has nmstate and the interface
  delegate_to: agent-{{ _host.name }}
  become: true
  rackwright.osac.check_host_network: {interface: "{{ _host.interface }}", address: 192.0.2.1/24}
