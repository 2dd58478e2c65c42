//! `authorized_key`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::database::{Account, check_name, find_account};
use crate::modules::host::Kind;
use crate::modules::node::files::{Files, Writing, folder_of, lines_of, owned_by, text_of};
use crate::modules::node::program::check_line;
use crate::modules::node::scratch::Scratch;
use crate::modules::resource::{Presence, yes};
use crate::modules::{Mode, ModuleCall, Result};

/// How the names of OpenSSH's key types start.
const ALGORITHMS: [&str; 5] = ["ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-", "webauthn-sk-"];

/// Adds SSH keys to a user's `authorized_keys`, or removes them.
#[derive(Deserialize, JsonSchema)]
pub struct AuthorizedKey {
    user: String,
    /// One key on each line, or the URL of such a list, which may be a `file://` on the host.
    key: String,
    /// Default: `.ssh/authorized_keys` in the user's home.
    path: Option<String>,
    /// Make the file's folder, and keep it private to the user.
    #[serde(default = "yes")]
    manage_dir: bool,
    #[serde(default)]
    state: Presence,
    /// Such as `no-pty,from="10.0.0.1"`.
    key_options: Option<String>,
    /// Remove every other line.
    #[serde(default)]
    exclusive: bool,
    /// Instead of the key's own.
    comment: Option<String>,
    #[serde(default = "yes")]
    validate_certs: bool,
    /// Write through a link instead of replacing it.
    #[serde(default)]
    follow: bool,
}

struct Key {
    options: Vec<String>,
    algorithm: String,
    encoded: String,
    comment: String,
}

/// Splits at the separators that are outside double quotes.
fn split_unquoted(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let mut previous = ' ';
    let parts = text.split(move |c| {
        is_quoted ^= c == '"' && previous != '\\';
        previous = c;
        !is_quoted && is_separator(c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

fn options_of(text: &str) -> Vec<String> {
    split_unquoted(text, |c| c == ',').map(str::to_owned).collect()
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = split_unquoted(line, char::is_whitespace).collect();
        if words.first()?.starts_with('#') {
            return None;
        }
        let at = words.iter().position(|word| ALGORITHMS.iter().any(|start| word.starts_with(start)))?;
        Some(Self {
            options: options_of(&words[..at].join(" ")),
            algorithm: words[at].into(),
            encoded: (*words.get(at + 1)?).into(),
            comment: words[at + 2..].join(" "),
        })
    }

    /// The order of the options does not count.
    fn is_same(&self, other: &Self) -> bool {
        let has_options_of = |key: &Self, other: &Self| other.options.iter().all(|option| key.options.contains(option));
        let has_same_options = has_options_of(self, other) && has_options_of(other, self);
        has_same_options
            && self.algorithm == other.algorithm
            && self.encoded == other.encoded
            && self.comment == other.comment
    }

    fn line(&self) -> String {
        let Self { options, algorithm, encoded, comment } = self;
        format!("{} {algorithm} {encoded} {comment}", options.join(",")).trim_start().to_owned()
    }
}

pub fn authorized_key(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: AuthorizedKey = call.parse()?;
    check_name("user", &wanted.user)?;
    let files = Files::new(call);
    let keys = wanted.keys(call, &files)?;
    let account = match find_account(call, &wanted.user)? {
        Some(account) => account,
        None if call.mode != Mode::Check => return Err(format!("Failed to lookup user {}", wanted.user).into()),
        None if wanted.path.is_some() => Account::default(),
        None => return Err("Either user must exist or you must provide full path to key file in check mode".into()),
    };
    let path = match &wanted.path {
        Some(path) => files.filesystem.expand(path)?,
        None => format!("{}/.ssh/authorized_keys", account.home.trim_end_matches('/')),
    };
    let old = lines_of(&files.read(&path)?.unwrap_or_default());
    let lines = wanted.edited(&old, &keys);
    if lines != old {
        wanted.write(&files, &path, &account, text_of(&lines))?;
    }
    let described = if wanted.path.is_some() { files.describe(&path)? } else { Map::new() };
    let mut result = map! {
        "user" => wanted.user,
        "key" => wanted.key,
        "keyfile" => path,
        "path" => wanted.path,
        "manage_dir" => wanted.manage_dir,
        "state" => if wanted.state == Presence::Present { "present" } else { "absent" },
        "key_options" => wanted.key_options,
        "exclusive" => wanted.exclusive,
        "comment" => wanted.comment,
        "validate_certs" => wanted.validate_certs,
        "follow" => wanted.follow,
    };
    result.extend(described);
    Ok(result)
}

impl AuthorizedKey {
    fn keys(&self, call: &ModuleCall<'_>, files: &Files<'_>) -> Result<Vec<Key>> {
        let text = if let Some(path) = self.key.strip_prefix("file://") {
            files.read(path)?.ok_or_else(|| format!("Path to a key file not found: {path}"))?
        } else if self.key.starts_with("http") {
            let scratch = Scratch::new(call)?;
            files.read(&scratch.download("keys", &self.key, self.validate_certs)?)?.unwrap_or_default()
        } else {
            self.key.clone()
        };
        if text.contains("PRIVATE KEY") {
            return Err("`key` holds a private key: give the public one".into());
        }
        let mut keys: Vec<Key> = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let mut key = Key::parse(line).ok_or_else(|| format!("invalid key specified: {line}"))?;
            if let Some(options) = &self.key_options {
                check_line("key_options", options.trim())?;
                key.options = options_of(options);
            }
            if let Some(comment) = &self.comment {
                check_line("comment", comment.trim())?;
                key.comment = comment.split_whitespace().collect::<Vec<_>>().join(" ");
            }
            keys.retain(|earlier| earlier.encoded != key.encoded);
            keys.push(key);
        }
        Ok(keys)
    }

    fn edited(&self, old: &[String], keys: &[Key]) -> Vec<String> {
        let is_added = self.state == Presence::Present;
        let mut lines = old.to_vec();
        lines.retain(|line| {
            let found = Key::parse(line);
            let given = found.as_ref().and_then(|found| keys.iter().find(|key| key.encoded == found.encoded));
            match found.zip(given) {
                Some((found, given)) => is_added && found.is_same(given),
                None => !(is_added && self.exclusive),
            }
        });
        if is_added {
            let kept: Vec<_> = lines.iter().filter_map(|line| Key::parse(line)).collect();
            lines.extend(keys.iter().filter(|key| !kept.iter().any(|kept| kept.is_same(key))).map(Key::line));
        }
        lines
    }

    fn write(&self, files: &Files<'_>, path: &str, account: &Account, text: String) -> Result<()> {
        let group = account.group.as_ref().unwrap_or(&self.user);
        let folder = folder_of(path);
        // The user decides where such a link leads, and must not be given that folder.
        let is_a_link = files.filesystem.look(&folder)?.is_some_and(|entry| entry.kind == Kind::Link);
        if self.manage_dir && !is_a_link {
            files.make_folder(&folder, &owned_by(&self.user, group, "0700"))?;
        }
        let path = if self.follow { files.filesystem.resolve(path)? } else { path.to_owned() };
        files.make_room_for(&path)?;
        let writing = Writing { attributes: owned_by(&self.user, group, "0600"), ..Writing::default() };
        files.write_as(&path, text, &writing).map(drop)
    }
}
