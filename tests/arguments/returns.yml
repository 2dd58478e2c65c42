# Runs each module in enough ways that, between them, its results have every key that Ansible documents.
- hosts: localhost
  gather_facts: false
  environment: {no_proxy: 127.0.0.1}
  vars: {url: "http://127.0.0.1:{{ server.stdout }}"}
  tasks:
    - {command: python3 server.py, register: server}
    - {shell: "echo old | tee a b c; ln -s a link", register: shell}
    - {copy: {src: play.yml, dest: a, backup: true}, register: copy}
    - {template: {src: b, dest: rendered}, register: template}
    - {file: {path: a, state: touch}, register: touched}
    - {file: {path: a}, register: file}
    - {tempfile: {path: .}, register: tempfile}
    - {stat: {path: a}, register: stat}
    - {stat: {path: link}, register: stat_of_link}
    - {slurp: {src: b}, register: slurp}
    - {find: {paths: .}, register: find}
    - {wait_for: {path: a}, register: wait_for}
    - {wait_for_connection: {}, register: wait_for_connection}
    - {ping: {}, register: ping}
    - {pause: {seconds: 1}, register: pause}
    - {uri: {url: "{{ url }}/text", dest: saved, return_content: true}, register: uri}
    - {get_url: {url: "{{ url }}/text", dest: c, backup: true}, register: get_url}
    - uri: {url: "{{ url }}/quit"}
    - copy: {content: "{{ results | to_json }}", dest: results.json}
      vars:
        results:
          command: ["{{ server }}"]
          shell: ["{{ shell }}"]
          copy: ["{{ copy }}"]
          template: ["{{ template }}"]
          file: ["{{ file }}", "{{ touched }}"]
          tempfile: ["{{ tempfile }}"]
          stat: ["{{ stat }}", "{{ stat_of_link }}"]
          slurp: ["{{ slurp }}"]
          find: ["{{ find }}"]
          wait_for: ["{{ wait_for }}"]
          wait_for_connection: ["{{ wait_for_connection }}"]
          ping: ["{{ ping }}"]
          pause: ["{{ pause }}"]
          uri: ["{{ uri }}"]
          get_url: ["{{ get_url }}"]
