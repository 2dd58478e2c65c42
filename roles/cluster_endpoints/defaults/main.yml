# One step of publishing a cluster whose addresses the operator manages. It takes the tasks configure_guest_ingress,
# publish_public_dns_api, publish_public_dns_ingress, remove_public_dns_api and remove_public_dns_ingress.
# `rackwright doc external_access` has the settings for DNS.

# For a task that names none.
external_access_base_domain: "{{ lookup('rackwright.osac.setting', 'EXTERNAL_ACCESS_BASE_DOMAIN') }}"
# A task for any other base domain fails.
external_access_supported_base_domains: >-
  {{ lookup('rackwright.osac.setting', 'EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS') }}
# Seconds, for each wait.
cluster_endpoints_timeout: 600
