- import_tasks: choose_agents.yml

- name: Remove the way out
  rackwright.osac.netris_forward: {state: absent}
  args: "{{ _snat_claim }}"
  register: _way_out

- when: _way_out.is_ours
  block:
    - name: Remove the server cluster and its VPC
      rackwright.osac.netris_server_cluster: {state: absent}
      args: "{{ _server_cluster }}"

    # Only now can another cluster have their servers.
    - import_tasks: release_agents.yml

    # After the release: once the operator has taken the Agents' label off, these are what names them.
    - name: Remove the hosts' addresses
      rackwright.osac.nmstate_configs: {agents: []}
      args: "{{ _nmstate }}"

    - name: Release the address
      rackwright.osac.netris_addresses: {state: absent}
      args: "{{ _snat_claim }}"
