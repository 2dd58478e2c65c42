//! The SSH key that `user` makes for an account.

use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::database::Account;
use crate::modules::node::files::Files;
use crate::modules::node::object::perform;
use crate::modules::node::program::Program;
use crate::modules::{Mode, ModuleCall, Result};

/// Makes the key `$1` for the owner `$2`, with ssh-keygen's other arguments after those. An old key stays until the new
/// one is whole.
const GENERATE: &str = r#"set -e; key=$1 owner=$2; shift 2; folder=$(dirname -- "$key")
[ -d "$folder" ] || { mkdir -m 700 -- "$folder"; chown -- "$owner" "$folder"; }
new=$(mktemp -d); trap 'rm -rf -- "$new"' EXIT
ssh-keygen -q -f "$new/key" -C "ansible-generated on $(uname -n)" "$@"
chown -- "$owner" "$new/key" "$new/key.pub"; mv -fT -- "$new/key" "$key"; mv -fT -- "$new/key.pub" "$key.pub"
restorecon -- "$key" "$key.pub" 2> /dev/null || :"#;

#[derive(Deserialize, JsonSchema)]
pub struct UserKey {
    /// Make a key unless there is one.
    #[serde(default)]
    generate_ssh_key: bool,
    /// Default `rsa`.
    ssh_key_type: Option<String>,
    #[serde(default)]
    ssh_key_bits: u32,
    /// From the user's home. Default `.ssh/id_TYPE`.
    ssh_key_file: Option<String>,
    ssh_key_comment: Option<String>,
    ssh_key_passphrase: Option<Secret>,
}

impl UserKey {
    /// Gives the key's part of the task's result.
    pub fn provide(&self, call: &ModuleCall<'_>, user: &str, account: &Account, replaces: bool) -> Result<Map> {
        if !self.generate_ssh_key {
            return Ok(Map::new());
        }
        let files = Files::new(call);
        let kind = self.ssh_key_type.as_deref().unwrap_or("rsa");
        let given = files.filesystem.expand(self.ssh_key_file.as_ref().unwrap_or(&format!(".ssh/id_{kind}")))?;
        let path = std::path::Path::new(&account.home).join(given).to_string_lossy().into_owned();
        let public_path = format!("{path}.pub");
        let planned_key = format!("ssh key {path}");
        let is_planned = call.host.planned(&planned_key).is_some();
        if replaces || !(is_planned || files.exists(&path)? || files.exists(&public_path)?) {
            let passphrase = self.ssh_key_passphrase.as_ref().map_or("", Secret::expose);
            let generate = Program::script(GENERATE)
                .args([&path, &format!("{user}:"), "-t", kind])
                .option("-b", (self.ssh_key_bits > 0).then_some(self.ssh_key_bits))
                .option("-C", self.ssh_key_comment.as_ref())
                .secret_option("-N", Some(passphrase.into()));
            perform(call, &format!("make the SSH key {path}"), || generate.run(call))?;
            call.host.rehearses(&planned_key, || true.into());
        }
        let (fingerprint, public_key) = if call.host.planned(&planned_key).is_none() {
            let described = Program::new("ssh-keygen").args(["-l", "-f", &path]).output(call)?;
            let public_key = Files::new(call).read(&public_path)?;
            (described.stdout_text().trim().into(), public_key.as_deref().map(str::trim).into())
        } else if call.mode == Mode::Plan {
            (Value::unknown(&planned_key), Value::unknown(&planned_key))
        } else {
            (Value::Null, Value::Null)
        };
        Ok(map! { "ssh_key_file" => path, "ssh_fingerprint" => fingerprint, "ssh_public_key" => public_key })
    }
}
