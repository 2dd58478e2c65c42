# Moves a bare-metal host's ports from the provisioning V-Net into its Subnets' V-Nets, or back.
# It takes a BareMetalInstance, or the tasks apply_network_attachment and delete_network_attachment.
# `rackwright doc settings` has the controller's settings.

bare_metal_instance: "{{ job_resource }}"
# present or absent. By default, absent for an instance that is being deleted.
network_attachment_state: "{{ 'absent' if bare_metal_instance.metadata.deletionTimestamp | default(false) else 'present' }}"

# Where hosts are installed. Without it, a port that is given back is in no V-Net.
netris_bm_provisioning_vnet: >-
  {{ lookup('rackwright.osac.setting', 'NETRIS_BM_PROVISIONING_VNET')
     or lookup('rackwright.osac.setting', 'NETRIS_BM_PARKING_VNET') }}
# Between a port's leaving one V-Net and entering the next.
netris_port_settle_seconds: "{{ lookup('rackwright.osac.setting', 'NETRIS_PORT_SETTLE_SECONDS') }}"
