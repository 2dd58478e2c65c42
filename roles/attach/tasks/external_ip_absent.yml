- import_tasks: check.yml

- name: Remove the NAT rule
  when: _request.strategy == 'netris'
  rackwright.osac.netris_external_ip_rule:
    controller: "{{ _netris }}"
    state: absent
    owner: "{{ _request.owner }}"
    rule: "{{ _request.rule }}"
    older_rule: "{{ _request.older_rule }}"

- name: Move the address back to its parking Service
  when: _request.strategy == 'metallb-l2'
  rackwright.osac.metallb_address: {state: detached, resource: "{{ external_ip_attachment }}"}
  args: "{{ _metallb }}"
