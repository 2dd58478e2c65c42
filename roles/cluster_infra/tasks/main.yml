- import_tasks: check.yml

- name: Work with {{ _supplier }}
  when: _order.is_ours
  include_tasks: "{{ _supplier }}_{{ _state }}.yml"
