- name: Read the network nodes from OSAC's inventory file
  when: groups.net_nodes is undefined
  block:
    - include_vars: {file: "{{ agentless_net_inventory_file }}", name: _site}

    - name: Add the network nodes
      add_host: "{{ _site.all.vars | default({}) | combine(_nodes.vars | default({}), item.value or {}, {'name': item.key | string, 'groups': 'net_nodes'}) }}"
      loop: "{{ _nodes.hosts | dict2items }}"
      loop_control: {label: "{{ item.key }}"}
      changed_when: false
      vars:
        _nodes: "{{ _site.all.children.net_nodes }}"
