//! `ansible.cfg` and the `ANSIBLE_*` variables.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rackwright_core::value::{Map, MapExt, Position, Value, ini, words};
use rackwright_core::{Environment, files};

use super::Problem;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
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
use Kind::{Flag, List, Number, Paths, Sources, Text};

/// Ansible's name, the keys in the file, the variables without their `ANSIBLE_`, the kind and the default.
const KNOWN: &[(&str, &str, &str, Kind, &str)] = &[
    ("DEFAULT_HOST_LIST", "defaults.inventory", "INVENTORY", Sources, "/etc/ansible/hosts"),
    (
        "DEFAULT_ROLES_PATH",
        "defaults.roles_path",
        "ROLES_PATH",
        Paths,
        "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles",
    ),
    (
        "COLLECTIONS_PATHS",
        "defaults.collections_path defaults.collections_paths",
        "COLLECTIONS_PATH COLLECTIONS_PATHS",
        Paths,
        "~/.ansible/collections:/usr/share/ansible/collections",
    ),
    ("DEFAULT_FORKS", "defaults.forks", "FORKS", Number, "5"),
    ("DEFAULT_GATHERING", "defaults.gathering", "GATHERING", Text, "implicit"),
    ("DEFAULT_STRATEGY", "defaults.strategy", "STRATEGY", Text, "linear"),
    ("DEFAULT_FORCE_HANDLERS", "defaults.force_handlers", "FORCE_HANDLERS", Flag, "no"),
    ("ERROR_ON_MISSING_HANDLER", "defaults.error_on_missing_handler", "ERROR_ON_MISSING_HANDLER", Flag, "yes"),
    ("ANY_ERRORS_FATAL", "defaults.any_errors_fatal", "ANY_ERRORS_FATAL", Flag, "no"),
    ("TASK_TIMEOUT", "defaults.task_timeout", "TASK_TIMEOUT", Number, "0"),
    ("DEFAULT_NO_LOG", "defaults.no_log", "NO_LOG", Flag, "no"),
    ("DEFAULT_PRIVATE_ROLE_VARS", "defaults.private_role_vars", "PRIVATE_ROLE_VARS", Flag, "no"),
    ("INJECT_FACTS_AS_VARS", "defaults.inject_facts_as_vars", "INJECT_FACT_VARS", Flag, "yes"),
    ("ALLOW_BROKEN_CONDITIONALS", "defaults.allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS", Flag, "no"),
    ("DEFAULT_MANAGED_STR", "defaults.ansible_managed", "", Text, "Ansible managed"),
    ("DEFAULT_VAULT_PASSWORD_FILE", "defaults.vault_password_file", "VAULT_PASSWORD_FILE", Paths, ""),
    ("DEFAULT_VAULT_IDENTITY_LIST", "defaults.vault_identity_list", "VAULT_IDENTITY_LIST", List, ""),
    ("DEFAULT_VERBOSITY", "defaults.verbosity", "VERBOSITY", Number, "0"),
    ("DISPLAY_SKIPPED_HOSTS", "defaults.display_skipped_hosts", "DISPLAY_SKIPPED_HOSTS", Flag, "yes"),
    ("DIFF_ALWAYS", "diff.always", "DIFF_ALWAYS", Flag, "no"),
    ("TAGS_RUN", "tags.run", "RUN_TAGS", List, ""),
    ("TAGS_SKIP", "tags.skip", "SKIP_TAGS", List, ""),
    ("DEFAULT_TRANSPORT", "defaults.transport", "TRANSPORT", Text, "ssh"),
    ("DEFAULT_REMOTE_USER", "defaults.remote_user", "REMOTE_USER", Text, ""),
    ("DEFAULT_REMOTE_PORT", "defaults.remote_port", "REMOTE_PORT", Number, ""),
    ("DEFAULT_PRIVATE_KEY_FILE", "defaults.private_key_file", "PRIVATE_KEY_FILE", Paths, ""),
    ("DEFAULT_TIMEOUT", "ssh_connection.timeout defaults.timeout", "SSH_TIMEOUT TIMEOUT", Number, "10"),
    (
        "HOST_KEY_CHECKING",
        "ssh_connection.host_key_checking defaults.host_key_checking",
        "SSH_HOST_KEY_CHECKING HOST_KEY_CHECKING",
        Flag,
        "yes",
    ),
    ("SSH_ARGS", "ssh_connection.ssh_args", "SSH_ARGS", Text, ""),
    ("SSH_COMMON_ARGS", "ssh_connection.ssh_common_args", "SSH_COMMON_ARGS", Text, ""),
    ("DEFAULT_BECOME", "privilege_escalation.become", "BECOME", Flag, "no"),
    ("DEFAULT_BECOME_USER", "privilege_escalation.become_user", "BECOME_USER", Text, "root"),
    ("DEFAULT_BECOME_METHOD", "privilege_escalation.become_method", "BECOME_METHOD", Text, "sudo"),
    ("DEFAULT_HASH_BEHAVIOUR", "defaults.hash_behaviour", "HASH_BEHAVIOUR", Text, "replace"),
];

/// Ansible's settings by Ansible's names. Those that choose Python, plugins or callbacks mean nothing here.
#[derive(Clone, Default)]
pub struct Settings {
    pub values: Map,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
}

impl Settings {
    /// `folder` stands for the current directory in the search for the file.
    pub fn load(environment: &Environment, folder: &Path) -> Result<Self, Problem> {
        let file = find_file(environment, folder);
        let at = |line| file.as_ref().map(|path| Position { line, ..Position::start_of(path) });
        let text = file
            .as_ref()
            .map(|path| files::read_text(path))
            .transpose()
            .map_err(|error| Problem::missing(error, None))?;
        let entries = ini::parse(&text.unwrap_or_default()).map_err(|why| Problem::invalid(why, at(1).as_ref()))?;
        let mut values = Map::new();
        values.set("CONFIG_FILE", file.as_deref());
        for (name, keys, variables, kind, default) in KNOWN {
            let variables: Vec<_> =
                variables.split_whitespace().map(|variable| format!("ANSIBLE_{variable}")).collect();
            let in_file = || {
                keys.split(' ').find_map(|key| {
                    entries.iter().rfind(|entry| format!("{}.{}", entry.section, entry.key.to_lowercase()) == key)
                })
            };
            let (text, base, position) =
                match (variables.iter().find_map(|variable| environment.first(&[variable])), in_file()) {
                    (Some(text), _) => (text, folder, variables.first().map(Position::start_of)),
                    (_, Some(entry)) => {
                        let without_comment = entry.value.split(" ;").next().unwrap_or_default().trim();
                        (
                            words::unquote(without_comment).to_owned(),
                            file.as_deref().map_or(folder, files::parent),
                            at(entry.line),
                        )
                    }
                    _ => ((*default).to_owned(), folder, None),
                };
            let value = convert(&text, *kind, base).ok_or_else(|| {
                Problem::invalid(format!("{text:?} is not a valid value for {name}"), position.as_ref())
            })?;
            if *name == "DEFAULT_HASH_BEHAVIOUR" && text != "replace" {
                return Err(Problem::unsupported(
                    "setting",
                    "hash_behaviour",
                    "hash_behaviour=merge is not supported; use the `combine` filter",
                    position.as_ref(),
                ));
            }
            values.set(name, value);
        }
        let paths =
            |name: &str| Value::from(values.get(name)).listed().iter().map(|path| path.to_string().into()).collect();
        Ok(Self { roles_path: paths("DEFAULT_ROLES_PATH"), collections_path: paths("COLLECTIONS_PATHS"), values })
    }

    pub fn get(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or(&Value::Null)
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.get(name).listed().iter().map(Value::to_string).collect()
    }
}

fn find_file(environment: &Environment, folder: &Path) -> Option<PathBuf> {
    let named = environment
        .first(&["ANSIBLE_CONFIG"])
        .map(|path| files::expand_home(&path))
        .map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
    let here = Some(folder.join("ansible.cfg")).filter(|path| {
        let is_open_to_all = folder.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0);
        if is_open_to_all && path.exists() {
            tracing::warn!("{} is passed over, as in Ansible, because anyone can write to its folder", path.display());
        }
        !is_open_to_all
    });
    let in_home = environment.raw("HOME").map(|home| Path::new(home).join(".ansible.cfg"));
    [named, here, in_home, Some("/etc/ansible/ansible.cfg".into())]
        .into_iter()
        .flatten()
        .find(|path| path.is_file())
        .map(|path| files::absolute(&path))
}

fn convert(text: &str, kind: Kind, base: &Path) -> Option<Value> {
    let parts = |separator| text.split(separator).map(str::trim).filter(|part| !part.is_empty());
    let path = |part: &str| Value::from(files::absolute(&base.join(files::expand_home(part))).as_path());
    Some(match kind {
        _ if text.is_empty() => Value::Null,
        Text => text.into(),
        Flag => Value::from(text).to_bool()?.into(),
        Number => text.parse::<u32>().ok()?.into(),
        List => parts(',').collect(),
        Paths => parts(':').map(path).collect(),
        Sources => parts(',').map(path).collect(),
    })
}
