- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - file: {path: "./came-{{ inventory_hostname }}", state: touch}
    - command: sleep 0.2
    - wait_for: {path: "./came-{{ item }}", timeout: 2}
      loop: [a, b, c]
