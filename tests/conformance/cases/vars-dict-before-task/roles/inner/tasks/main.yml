- set_fact:
    of_include: "{{ vars.item }}"
    has_uuid: "{{ role_uuid | length == 36 }}"
