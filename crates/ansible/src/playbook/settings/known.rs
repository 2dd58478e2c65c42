//! The settings that mean something here.

use Kind::{Flag, List, Number, Paths, Sources, Text};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    Number,
    /// Apart by commas.
    List,
    /// Apart by colons, and relative to the file that names them.
    Paths,
    /// Apart by commas, likewise relative.
    Sources,
}

pub struct Setting {
    /// Ansible's own name for it.
    pub name: &'static str,
    /// Each `section.key` in the file, apart by spaces. The first outranks the others.
    pub keys: &'static str,
    /// Likewise the environment variables, without their `ANSIBLE_`.
    pub variables: &'static str,
    pub kind: Kind,
    pub default: &'static str,
}

const fn setting(
    name: &'static str,
    keys: &'static str,
    variables: &'static str,
    kind: Kind,
    default: &'static str,
) -> Setting {
    Setting { name, keys, variables, kind, default }
}

/// Another value of these would change what playbooks do, in a way that is not built.
pub const ONLY_VALUES: [(&str, &[&str]); 11] = [
    ("DEFAULT_HASH_BEHAVIOUR", &["replace"]),
    ("PLAYBOOK_VARS_ROOT", &["top"]),
    ("TRANSFORM_INVALID_GROUP_CHARS", &["never", "ignore"]),
    ("VARIABLE_PRECEDENCE", &[""]),
    ("ALLOW_EMBEDDED_TEMPLATES", &["yes"]),
    ("DEFAULT_VAULT_ID_MATCH", &["no"]),
    ("FACTS_MODULES", &["smart", "setup", "ansible.builtin.setup", "ansible.legacy.setup"]),
    ("PLUGIN_FILTERS_CFG", &[""]),
    ("RUN_VARS_PLUGINS", &["demand"]),
    ("VARIABLE_PLUGINS_ENABLED", &["host_group_vars", "ansible.builtin.host_group_vars"]),
    ("YAML_FILENAME_EXTENSIONS", &[".yml,.yaml,.json"]),
];

/// These ask for a file that no task reads, so a warning will do.
pub const WITHOUT_EFFECT: [&str; 2] = ["DEFAULT_LOG_PATH", "RETRY_FILES_ENABLED"];

pub const KNOWN: &[Setting] = &[
    setting("DEFAULT_HOST_LIST", "defaults.inventory", "INVENTORY", Sources, "/etc/ansible/hosts"),
    setting(
        "DEFAULT_ROLES_PATH",
        "defaults.roles_path",
        "ROLES_PATH",
        Paths,
        "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles",
    ),
    setting(
        "COLLECTIONS_PATHS",
        "defaults.collections_path defaults.collections_paths",
        "COLLECTIONS_PATH COLLECTIONS_PATHS",
        Paths,
        "~/.ansible/collections:/usr/share/ansible/collections",
    ),
    setting("DEFAULT_MODULE_PATH", "defaults.library", "LIBRARY", Paths, ""),
    setting("DEFAULT_ACTION_PLUGIN_PATH", "defaults.action_plugins", "ACTION_PLUGINS", Paths, ""),
    setting("DEFAULT_FILTER_PLUGIN_PATH", "defaults.filter_plugins", "FILTER_PLUGINS", Paths, ""),
    setting("DEFAULT_TEST_PLUGIN_PATH", "defaults.test_plugins", "TEST_PLUGINS", Paths, ""),
    setting("DEFAULT_LOOKUP_PLUGIN_PATH", "defaults.lookup_plugins", "LOOKUP_PLUGINS", Paths, ""),
    setting("DEFAULT_FORKS", "defaults.forks", "FORKS", Number, "5"),
    setting("DEFAULT_GATHERING", "defaults.gathering", "GATHERING", Text, "implicit"),
    setting("DEFAULT_STRATEGY", "defaults.strategy", "STRATEGY", Text, "linear"),
    setting("DEFAULT_FORCE_HANDLERS", "defaults.force_handlers", "FORCE_HANDLERS", Flag, "no"),
    setting("ERROR_ON_MISSING_HANDLER", "defaults.error_on_missing_handler", "ERROR_ON_MISSING_HANDLER", Flag, "yes"),
    setting("ANY_ERRORS_FATAL", "defaults.any_errors_fatal", "ANY_ERRORS_FATAL", Flag, "no"),
    setting("TASK_TIMEOUT", "defaults.task_timeout", "TASK_TIMEOUT", Number, "0"),
    setting("DEFAULT_POLL_INTERVAL", "defaults.poll_interval", "POLL_INTERVAL", Number, "15"),
    setting("ASYNC_DIR", "defaults.async_dir", "ASYNC_DIR", Text, "~/.ansible_async"),
    setting("HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch", "HOST_PATTERN_MISMATCH", Text, "warning"),
    setting(
        "INVENTORY_IGNORE_EXTS",
        "inventory.ignore_extensions defaults.inventory_ignore_extensions",
        "INVENTORY_IGNORE",
        List,
        ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry",
    ),
    setting(
        "INVENTORY_IGNORE_PATTERNS",
        "inventory.ignore_patterns defaults.inventory_ignore_patterns",
        "INVENTORY_IGNORE_REGEX",
        List,
        "",
    ),
    setting("PLAYBOOK_VARS_ROOT", "defaults.playbook_vars_root", "PLAYBOOK_VARS_ROOT", Text, "top"),
    setting("VARIABLE_PRECEDENCE", "defaults.precedence", "PRECEDENCE", List, ""),
    setting(
        "TRANSFORM_INVALID_GROUP_CHARS",
        "defaults.force_valid_group_names",
        "TRANSFORM_INVALID_GROUP_CHARS",
        Text,
        "never",
    ),
    setting("SHOW_CUSTOM_STATS", "defaults.show_custom_stats", "SHOW_CUSTOM_STATS", Flag, "no"),
    setting("DEPRECATION_WARNINGS", "defaults.deprecation_warnings", "DEPRECATION_WARNINGS", Flag, "yes"),
    setting("CACHE_PLUGIN", "defaults.fact_caching", "CACHE_PLUGIN", Text, "memory"),
    setting("CACHE_PLUGIN_CONNECTION", "defaults.fact_caching_connection", "CACHE_PLUGIN_CONNECTION", Paths, ""),
    setting("CACHE_PLUGIN_PREFIX", "defaults.fact_caching_prefix", "CACHE_PLUGIN_PREFIX", Text, ""),
    setting("CACHE_PLUGIN_TIMEOUT", "defaults.fact_caching_timeout", "CACHE_PLUGIN_TIMEOUT", Number, "86400"),
    setting("DEFAULT_NO_LOG", "defaults.no_log", "NO_LOG", Flag, "no"),
    setting("DEFAULT_PRIVATE_ROLE_VARS", "defaults.private_role_vars", "PRIVATE_ROLE_VARS", Flag, "no"),
    setting("INJECT_FACTS_AS_VARS", "defaults.inject_facts_as_vars", "INJECT_FACT_VARS", Flag, "yes"),
    setting("ALLOW_BROKEN_CONDITIONALS", "defaults.allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS", Flag, "no"),
    setting("DUPLICATE_YAML_DICT_KEY", "defaults.duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY", Text, "warn"),
    setting("DEFAULT_MANAGED_STR", "defaults.ansible_managed", "", Text, "Ansible managed"),
    setting("DEFAULT_VAULT_PASSWORD_FILE", "defaults.vault_password_file", "VAULT_PASSWORD_FILE", Paths, ""),
    setting("DEFAULT_VAULT_ENCRYPT_IDENTITY", "defaults.vault_encrypt_identity", "VAULT_ENCRYPT_IDENTITY", Text, ""),
    setting("DEFAULT_MODULE_NAME", "defaults.module_name", "", Text, "command"),
    setting("DEFAULT_VAULT_IDENTITY_LIST", "defaults.vault_identity_list", "VAULT_IDENTITY_LIST", List, ""),
    setting("DEFAULT_VERBOSITY", "defaults.verbosity", "VERBOSITY", Number, "0"),
    setting("DISPLAY_SKIPPED_HOSTS", "defaults.display_skipped_hosts", "DISPLAY_SKIPPED_HOSTS", Flag, "yes"),
    setting("DIFF_ALWAYS", "diff.always", "DIFF_ALWAYS", Flag, "no"),
    setting("TAGS_RUN", "tags.run", "RUN_TAGS", List, ""),
    setting("TAGS_SKIP", "tags.skip", "SKIP_TAGS", List, ""),
    setting("DEFAULT_TRANSPORT", "defaults.transport", "TRANSPORT", Text, "ssh"),
    setting("DEFAULT_REMOTE_USER", "defaults.remote_user", "REMOTE_USER", Text, ""),
    setting("DEFAULT_REMOTE_PORT", "defaults.remote_port", "REMOTE_PORT", Number, ""),
    setting("DEFAULT_PRIVATE_KEY_FILE", "defaults.private_key_file", "PRIVATE_KEY_FILE", Paths, ""),
    setting("DEFAULT_TIMEOUT", "ssh_connection.timeout defaults.timeout", "SSH_TIMEOUT TIMEOUT", Number, "10"),
    setting(
        "HOST_KEY_CHECKING",
        "ssh_connection.host_key_checking defaults.host_key_checking",
        "SSH_HOST_KEY_CHECKING HOST_KEY_CHECKING",
        Flag,
        "yes",
    ),
    setting("SSH_ARGS", "ssh_connection.ssh_args", "SSH_ARGS", Text, ""),
    setting("SSH_COMMON_ARGS", "ssh_connection.ssh_common_args", "SSH_COMMON_ARGS", Text, ""),
    setting("DEFAULT_BECOME", "privilege_escalation.become", "BECOME", Flag, "no"),
    setting(
        "BECOME_ALLOW_SAME_USER",
        "privilege_escalation.become_allow_same_user",
        "BECOME_ALLOW_SAME_USER",
        Flag,
        "no",
    ),
    setting("DEFAULT_BECOME_EXE", "privilege_escalation.become_exe", "BECOME_EXE", Text, ""),
    setting("DEFAULT_BECOME_FLAGS", "privilege_escalation.become_flags", "BECOME_FLAGS", Text, ""),
    setting("DEFAULT_BECOME_USER", "privilege_escalation.become_user", "BECOME_USER", Text, "root"),
    setting("DEFAULT_BECOME_METHOD", "privilege_escalation.become_method", "BECOME_METHOD", Text, "sudo"),
    setting("DEFAULT_HASH_BEHAVIOUR", "defaults.hash_behaviour", "HASH_BEHAVIOUR", Text, "replace"),
    setting("DEFAULT_EXECUTABLE", "defaults.executable", "EXECUTABLE", Text, "/bin/sh"),
    setting("DEFAULT_JINJA2_EXTENSIONS", "defaults.jinja2_extensions", "JINJA2_EXTENSIONS", List, ""),
    setting(
        "MODULE_STRICT_UTF8_RESPONSE",
        "defaults.module_strict_utf8_response",
        "MODULE_STRICT_UTF8_RESPONSE",
        Flag,
        "yes",
    ),
    setting("ALLOW_EMBEDDED_TEMPLATES", "defaults.allow_embedded_templates", "ALLOW_EMBEDDED_TEMPLATES", Flag, "yes"),
    setting("DEFAULT_VAULT_ID_MATCH", "defaults.vault_id_match", "VAULT_ID_MATCH", Flag, "no"),
    setting("FACTS_MODULES", "defaults.facts_modules", "FACTS_MODULES", List, "smart"),
    setting("PLUGIN_FILTERS_CFG", "defaults.plugin_filters_cfg", "", Paths, ""),
    setting("RUN_VARS_PLUGINS", "defaults.run_vars_plugins", "RUN_VARS_PLUGINS", Text, "demand"),
    setting("VARIABLE_PLUGINS_ENABLED", "defaults.vars_plugins_enabled", "VARS_ENABLED", List, "host_group_vars"),
    setting(
        "YAML_FILENAME_EXTENSIONS",
        "defaults.yaml_valid_extensions",
        "YAML_FILENAME_EXT",
        List,
        ".yml,.yaml,.json",
    ),
    setting("DEFAULT_LOG_PATH", "defaults.log_path", "LOG_PATH", Paths, ""),
    setting("RETRY_FILES_ENABLED", "defaults.retry_files_enabled", "RETRY_FILES_ENABLED", Flag, "no"),
    setting("DEFAULT_ASK_PASS", "defaults.ask_pass", "ASK_PASS", Flag, "no"),
    setting("DEFAULT_ASK_VAULT_PASS", "defaults.ask_vault_pass", "ASK_VAULT_PASS", Flag, "no"),
    setting("DEFAULT_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", "BECOME_ASK_PASS", Flag, "no"),
    setting("CONNECTION_PASSWORD_FILE", "defaults.connection_password_file", "CONNECTION_PASSWORD_FILE", Paths, ""),
    setting("BECOME_PASSWORD_FILE", "defaults.become_password_file", "BECOME_PASSWORD_FILE", Paths, ""),
];
