- import_tasks: reach_host.yml

- delegate_to: agent-{{ _host.name }}
  become: true
  block:
    - name: Let it answer on the management network once its default route has moved
      loop: [all, "{{ _host.management_interface | replace('.', '/') }}"]
      ansible.posix.sysctl: {name: "net.ipv4.conf.{{ item }}.rp_filter", value: "0", sysctl_file: /run/rackwright-sysctl.conf, sysctl_set: true}

    - name: Give it its address, under a timed undo
      rackwright.osac.host_network:
        interface: "{{ _host.interface }}"
        address: "{{ _host.address }}"
        gateway: "{{ _network.gateway | split('/') | first }}"
        nmstate: "{{ _host.nmstate }}"
        rollback_after: "{{ host_network_rollback_seconds }}"
