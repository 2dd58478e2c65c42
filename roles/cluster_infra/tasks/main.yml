- import_tasks: check.yml

- name: Work with {{ _backend }}
  when: _order.is_ours
  include_tasks: "{{ _backend }}_{{ _state }}.yml"
