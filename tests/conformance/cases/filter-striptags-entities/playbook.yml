- hosts: localhost
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ lookup('env', 'OUT_DIR') }}/out.json"
        content: "{{ '<b>a</b>&nbsp;&eacute; &#x41;&#66; &AMP; &amp;lt; &quot; &copy &nothing;' | striptags | to_json }}"
