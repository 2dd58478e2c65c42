_state: "{{ nat_gateway_state | trim | lower }}"
_network_name: "{{ _request.vpc or _network.found.metadata.name | default('') }}"
_lender_namespace: "{{ _external_ip.found.metadata.namespace | default(_request.namespace) }}"
_lender_name: "{{ _external_ip.found.metadata.name | default(_request.external_ip_name) }}"
_lender: "{{ ['externalip', _lender_namespace, _lender_name] | select | join('/') }}"
_translation:
  vpc_id: "{{ _vpc.id }}"
  source: "{{ _request.source or _network.found.spec.ipv4Cidr }}"
