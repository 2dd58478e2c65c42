# Binds an ExternalIP to a cluster, a VM or a bare-metal instance, or a host to a network.
# `rackwright doc settings` has the controller's settings.

# An ExternalIPAttachment with the strategy netris or metallb-l2, or an older PublicIP.
external_ip_attachment: "{{ public_ip_attachment | default(public_ip) | default(job_resource) }}"
# Where the BareMetalInstances are. Empty: wherever the operator keeps them.
baremetal_instance_namespace: ""

# Or, for a host, `network_attachment`, from -e or from each host of an inventory:
#   host_name               the server in Netris; default: the inventory's name
#   logical_interface_name  its port
#   subnet_ref              the UUID of the Subnet that names the V-Net; or vnet_name
#   parking_vnet_name       where detach puts the port
# and, to configure the host too:
#   address                 with its prefix length
#   gateway                 for a default route
#   routes                  each with destination, gateway and optionally metric
#   interface               the host's name for the port; default: logical_interface_name
#   ssh_address             without an inventory; default: host_name
