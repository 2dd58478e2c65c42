# Local facts, subsets and filters.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: |
        mkdir facts; cd facts
        echo '{"rack": 7}' > site.fact
        printf '[DEFAULT]\nzone=a\n[Main]\nRole = leaf\n' > role.fact
        printf '#!/bin/sh\necho [1, 2]\n' > run.fact; chmod +x run.fact
    - {setup: {gather_subset: ["!all", "!min", virtual]}, register: only}
    - {setup: {gather_subset: ["!all", "!min", pkg_mgr], filter: ["*_mgr", os_f*]}, register: filtered}
    - {setup: {gather_subset: ["!hardware"], filter: [mounts, interfaces, fips]}, register: negated}
    - {setup: {gather_subset: [nonsense]}, register: bad, ignore_errors: true}
- hosts: localhost
  gather_subset: [min]
  fact_path: "{{ playbook_dir }}/facts"
  tasks:
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        result:
          local: "{{ ansible_local }}"
          only: "{{ only.ansible_facts | select('match', 'ansible_') | sort }}"
          filtered: "{{ filtered.ansible_facts | select('match', 'ansible_') | sort }}"
          negated: "{{ negated.ansible_facts | select('match', 'ansible_') | sort }}"
          bad: "{{ bad.failed }}"
