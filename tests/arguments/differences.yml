# Where a native module's arguments are not what ansible-doc says. tests/integration/arguments.rs keeps this list exact.
#
# NAME, NAME=VALUE        Refused by name. Where ansible-core is installed, a task with such a NAME runs through it.
# NAME is required        Ansible lets it be left out.
# NAME states no default  The default is applied in the code, so the test cannot compare it.
amazon.aws.route53:
  - alias
  - alias_evaluate_target_health
  - alias_hosted_zone_id
  - aws_ca_bundle
  - aws_config
  - debug_botocore_endpoint_logs
  - failover
  - geo_location
  - health_check
  - identifier
  - region
  - retry_interval
  - state=create
  - state=delete
  - validate_certs states no default
  - vpc_id
  - weight
ansible.windows.win_command:
  - output_encoding_override
ansible.windows.win_copy:
  - backup
  - decrypt
  - local_follow
  - remote_src
ansible.windows.win_file:
  - state is required
ansible.windows.win_shell:
  - no_profile
  - output_encoding_override
ansible.windows.win_stat:
  - checksum_algorithm
  - follow
  - get_size
ansible.windows.win_template:
  - backup
  - block_end_string states no default
  - block_start_string states no default
  - comment_end_string states no default
  - comment_start_string states no default
  - trim_blocks states no default
  - variable_end_string states no default
  - variable_start_string states no default
apt:
  - state states no default
async_status:
  - mode states no default
cron:
  - day states no default
  - hour states no default
  - month states no default
  - weekday states no default
debug:
  - msg states no default
dnf:
  - install_repoquery states no default
  - installroot states no default
  - lock_timeout states no default
  - use_backend states no default
fail:
  - msg states no default
get_url:
  - ciphers
  - use_gssapi
group:
  - local
hostname:
  - use=alpine
  - use=darwin
  - use=freebsd
  - use=generic
  - use=macos
  - use=macosx
  - use=openbsd
  - use=openrc
  - use=sles
  - use=solaris
include_vars:
  - extensions states no default
kubernetes.core.k8s:
  - append_hash
  - no_proxy
  - persist_config
  - proxy_headers
  - state states no default
  - validate
  - wait_sleep states no default
kubernetes.core.k8s_info:
  - no_proxy
  - persist_config
  - proxy_headers
  - wait_sleep states no default
kubernetes.core.k8s_json_patch:
  - no_proxy
  - persist_config
  - proxy_headers
  - wait_sleep states no default
reboot:
  - msg states no default
  - reboot_command states no default
  - search_paths states no default
template:
  - block_end_string states no default
  - block_start_string states no default
  - trim_blocks states no default
  - variable_end_string states no default
  - variable_start_string states no default
unarchive:
  - copy states no default
  - io_buffer_size states no default
uri:
  - ciphers
  - unix_socket
  - use_gssapi
user:
  - authorization
  - hidden
  - local
  - login_class
  - profile
  - role
  - ssh_key_comment states no default
  - update_password states no default
