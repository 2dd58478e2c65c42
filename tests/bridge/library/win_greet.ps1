#!powershell
#AnsibleRequires -CSharpUtil Ansible.Basic
$module = [Ansible.Basic.AnsibleModule]::Create($args, @{ options = @{ name = @{} }; supports_check_mode = $true })
$module.Result.greeting = "$env:WORD $($module.Params.name)"
$module.ExitJson()
