from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"first": {}, "second": {}})
module.exit_json(**module.params)
