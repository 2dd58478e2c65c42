# Packed, named and unchanged replies, forms, and the headers that are sent.
- hosts: localhost
  gather_facts: false
  environment: {no_proxy: 127.0.0.1}
  tasks:
    - {command: python3 server.py, register: server}
    - set_fact: {u: "http://127.0.0.1:{{ server.stdout }}"}
    - shell: mkdir t; echo data > part.txt; echo machine 127.0.0.1 login me password pw-of-netrc > logins
    - {uri: {url: "{{ u }}/packed", return_content: true}, register: packed, ignore_errors: true}
    - {uri: {url: "{{ u }}/latin", return_content: true}, register: latin, ignore_errors: true}
    - {uri: {url: "{{ u }}/moved", headers: {X-Key: a, X-Other: b}, unredirected_headers: [x-key]}, register: redirected, ignore_errors: true}
    - {uri: {url: "{{ u }}/echo", method: POST, body_format: json}, register: no_body, ignore_errors: true}
    - {uri: {url: "{{ u }}/form", method: POST, body_format: form-multipart, body: {a: text, b: {filename: part.txt}}}, register: form, ignore_errors: true}
    - {uri: {url: "{{ u }}/echo"}, environment: {NETRC: "{{ playbook_dir }}/logins"}, register: from_netrc, ignore_errors: true}
    - {get_url: {url: "{{ u }}/named", dest: t}, register: named, ignore_errors: true}
    - {get_url: {url: "{{ u }}/old", dest: t/old}, register: first, ignore_errors: true}
    - {get_url: {url: "{{ u }}/old", dest: t/old}, register: not_newer, ignore_errors: true}
    - {get_url: {url: "{{ u }}/old", dest: t/old, force: true}, register: forced, ignore_errors: true}
    - {uri: {url: "{{ u }}/latin", dest: t/old}, register: saved, ignore_errors: true}
    - {uri: {url: "{{ u }}/latin", dest: t/old}, register: saved_again, ignore_errors: true}
    - uri: {url: "{{ u }}/quit"}
    - shell: ls t
      register: left
    - copy:
        content: "{{ result | to_json }}"
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
      vars:
        names: [packed, latin, redirected, no_body, form, from_netrc, named, first, not_newer, forced, saved,
          saved_again]
        keep: [changed, failed, status, status_code, content, json]
        result:
          told: "{{ dict(names | zip(q('vars', *names) | map('dict2items') | map('selectattr', 'key', 'in', keep) | map('items2dict'))) }}"
          left: "{{ left.stdout_lines }}"
