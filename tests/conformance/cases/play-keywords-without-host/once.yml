- set_fact: {by: "{{ inventory_hostname }}"}
  run_once: true
