_state: "{{ nat_gateway_state | trim | lower }}"
_lender: externalip/{{ _external_ip.found.metadata.namespace }}/{{ _external_ip.found.metadata.name }}
_rule:
  name: "{{ _request.name }}-snat"
  comment: OSAC NATGateway {{ _request.name }}
_translation:
  vpc_id: "{{ _vpc.id }}"
  source: "{{ _request.source or _network.found.spec.ipv4Cidr }}"
