# Runs the steps of the file `case`, and writes what each did to seen.json.
- hosts: localhost
  gather_facts: false
  vars_files: ["cases/{{ case }}.yml"]
  vars:
    seen: []
    # They hold a program's words, a time or a temporary path.
    never_compared: [diff, invocation, warnings, deprecations, exception, stdout, stdout_lines, stderr, stderr_lines,
      size, backup_file, cache_update_time, extract_results, changed, failed]
  tasks:
    - raw: "set -e; {{ prepare | default('true') }}"
    - template: {src: steps.j2, dest: /case/steps.yml}
    - include_tasks: /case/steps.yml
    - copy: {content: "{{ seen | to_nice_json }}\n", dest: /case/seen.json}
