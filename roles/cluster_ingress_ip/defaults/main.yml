# Reserves a cluster's ingress address in the VIP range of its Subnet, or releases it.
# It takes the tasks reserve_cluster_ingress_ip and release_cluster_ingress_ip.
# `rackwright doc settings` has the controller's settings.

# present or absent. The task sets it.
cluster_ingress_ip_state: present
