# Finds the addresses that Netris's DHCP server has given a bare-metal host. It changes nothing.
# It takes a BareMetalInstance, or the task query_dhcp_lease.
# `rackwright doc settings` has the controller's settings.

bare_metal_instance: "{{ job_resource }}"
# By subnetRef. An attachment without one gets the lease that has the server's name.
network_attachment_macs: "{{ osac_job_vars.network_attachment_macs | default({}) }}"
# Seconds to wait for each lease. The operator starts another job after that.
dhcp_lease_timeout: 60
