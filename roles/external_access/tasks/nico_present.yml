# It stays claimed if a later step fails: DNS may point at it by then.
- name: Claim the ingress address
  rackwright.osac.nico_address: "{{ _ingress_claim }}"
  register: _claimed

- import_tasks: dns.yml
  vars:
    _api_address: "{{ _api.address }}"
    _apps_address: "{{ _ingress_vip }}"

- when: not _leaves_guest_alone | default(false)
  block:
    - import_tasks: metallb.yml
    
    - name: Peer each worker with its gateway
      rackwright.osac.bgp_peers: {kubeconfig: "{{ _guest.kubeconfig }}"}
      args: "{{ _bgp }}"
