- name: Log in to Netris meanwhile
  when: [_backend == 'netris', _state == 'present']
  rackwright.osac.netris_log_in: {controller: "{{ _netris }}"}

- import_tasks: check.yml

- name: Say that DNS is left alone
  when: not _has_dns
  debug:
    msg: "{{ external_access_base_domain }} is not in EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS, so no DNS record is touched"

- name: Publish the cluster
  when: _state == 'present'
  include_tasks: present.yml

- name: Withdraw the cluster
  when: [_state == 'absent', _access.is_ours]
  include_tasks: "{{ _backend }}_absent.yml"
