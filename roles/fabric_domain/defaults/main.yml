# Keeps a FabricDomain's servers in a Netris server cluster, in its VirtualNetwork's VPC.
# It takes the tasks create_fabric_domain and delete_fabric_domain. `rackwright doc settings` has the controller's settings.

# present or absent. The task sets it.
fabric_domain_state: present
# The server cluster's template. By default, the one that all resource classes have.
netris_fabric_domain_template_id: "{{ lookup('rackwright.osac.setting', 'NETRIS_FABRIC_DOMAIN_TEMPLATE_ID') }}"
netris_resource_class_map: "{{ lookup('rackwright.osac.setting', 'NETRIS_RESOURCE_CLASS_MAP') }}"
# Seconds for it to become Active, or to go.
fabric_domain_timeout: 600
