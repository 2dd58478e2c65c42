- hosts: localhost
  gather_facts: false
  vars:
    s: "<a>"
    escaped: "{{ s | e }}"
    out:
      twice: "{{ s | e | e }} {{ s | safe | e }} {{ escaped | e }} {{ s | tojson | e }} {{ s | e | forceescape }}"
      joined: "{{ (s | e) + s }} {{ s + (s | safe) }} {{ (s | e) ~ s }}"
      through_filters: "{{ s | e | upper | e }} {{ s | safe | trim | string | e }} {{ {'k': s | safe} | xmlattr }}"
      kinds: ["{{ s | e is escaped }}", "{{ s is escaped }}", "{{ s | e | type_debug }}", "{{ s | e is string }}"]
      mail: "{{ 'to a@b.com, mailto:c@d.org (e@f.gh) x@y www.a@b.co a:b@c.de @a@b.de' | urlize }}"
      short: ["{{ {} | truncate }}", "{{ [1] | truncate }}"]
      page: "{{ lookup('template', 'page.j2') }}"
  tasks:
    - copy: {dest: "{{ lookup('env', 'OUT_DIR') }}/out.json", content: "{{ out | to_json }}"}
