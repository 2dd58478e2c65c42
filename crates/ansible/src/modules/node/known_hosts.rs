//! `known_hosts`.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;
use sha1::{Digest, Sha1};

use super::files::{Files, lines_of, text_of};
use crate::connection::ssh::is_among;
use crate::modules::resource::Presence;
use crate::modules::{ModuleCall, Result};

/// Adds a host's keys to a `known_hosts` file, or removes them.
#[derive(Deserialize, JsonSchema)]
pub struct KnownHosts {
    /// With a port, as `[name]:2222`.
    #[serde(alias = "host")]
    name: String,
    /// Lines as `ssh-keyscan` prints them. Each replaces the host's key of its type. Without it, `absent` removes all.
    key: Option<String>,
    /// Default ~/.ssh/known_hosts.
    path: Option<String>,
    /// Write the name as a hash.
    #[serde(default)]
    hash_host: bool,
    #[serde(default)]
    state: Presence,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    /// `@cert-authority` or `@revoked`.
    marker: Option<&'a str>,
    names: &'a str,
    algorithm: &'a str,
    key: &'a str,
}

impl<'a> Entry<'a> {
    /// `None` unless the line has a key for this host.
    fn of_host(line: &'a str, host: &str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let entry = Self { marker, names: words.next()?, algorithm: words.next()?, key: words.next()? };
        (!entry.names.starts_with('#') && (entry.names == host || is_among(host, entry.names))).then_some(entry)
    }

    fn is_same(&self, other: &Self) -> bool {
        let are_hashed = self.names.starts_with('|') && other.names.starts_with('|');
        let has_same_names = are_hashed || self.names == other.names;
        has_same_names && (self.marker, self.algorithm, self.key) == (other.marker, other.algorithm, other.key)
    }

    /// A host has one key of each type, and any number of authorities and revoked keys.
    fn competes_with(&self, other: &Self) -> bool {
        self.marker.is_none() && other.marker.is_none() && self.algorithm == other.algorithm
    }
}

pub fn known_hosts(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: KnownHosts = call.parse()?;
    let host = wanted.name.trim().to_lowercase();
    if host.contains(',') {
        return Err("Comma separated list of names is not supported. Please pass a single name.".into());
    }
    let files = Files::new(call);
    let given_path = files.filesystem.expand(wanted.path.as_deref().unwrap_or("~/.ssh/known_hosts"))?;
    let path = files.filesystem.resolve(&given_path)?;
    let old = files.read(&path)?.unwrap_or_default();
    let lines = wanted.edited(&host, &old)?;
    if lines != lines_of(&old) {
        files.write(&path, text_of(&lines))?;
    }
    let mut result = map! {
        "name" => wanted.name,
        "key" => wanted.key,
        "path" => given_path,
        "hash_host" => wanted.hash_host,
        "state" => if wanted.state == Presence::Present { "present" } else { "absent" },
    };
    result.extend(files.describe(&path)?);
    Ok(result)
}

impl KnownHosts {
    fn edited(&self, host: &str, old: &str) -> Result<Vec<String>> {
        let new_lines = self.new_lines(host, old);
        let mut new = Vec::new();
        for line in &new_lines {
            let entry = Entry::of_host(line, host);
            new.push(entry.ok_or("Host parameter does not match hashed host field in supplied key")?);
        }
        if new.is_empty() && self.state == Presence::Present {
            return Err("No key specified when adding a host".into());
        }
        let known: Vec<_> = old.lines().filter_map(|line| Entry::of_host(line, host)).collect();
        let is_known = |entry: &Entry<'_>| known.iter().any(|known| known.is_same(entry));
        let is_given = |entry: &Entry<'_>| new.iter().any(|new| new.is_same(entry));
        let is_displaced = |entry: &Entry<'_>| new.iter().any(|new| !is_known(new) && new.competes_with(entry));
        let has_to_go = |entry: Entry<'_>| match self.state {
            Presence::Absent if new.is_empty() => entry.marker.is_none(),
            Presence::Absent => is_given(&entry) || is_displaced(&entry),
            Presence::Present => !is_given(&entry) && is_displaced(&entry),
        };
        let mut lines = lines_of(old);
        lines.retain(|line| !Entry::of_host(line, host).is_some_and(has_to_go));
        if self.state == Presence::Present {
            let missing = new_lines.iter().zip(&new).filter(|(_, entry)| !is_known(entry));
            lines.extend(missing.map(|(line, _)| line.clone()));
        }
        Ok(lines)
    }

    fn new_lines(&self, host: &str, old: &str) -> Vec<String> {
        let lines = self.key.iter().flat_map(|key| key.lines()).map(str::trim);
        let of_keys = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        of_keys.map(|line| if self.hash_host { hashed(line, host, old) } else { line.to_owned() }).collect()
    }
}

/// The salt comes from the key and the file, so that a plan and its run write the same line.
fn hashed(line: &str, host: &str, file: &str) -> String {
    let mut words: Vec<_> = line.split_whitespace().collect();
    let names_at = usize::from(line.starts_with('@'));
    let Some(key) = words.get(names_at + 2) else { return line.to_owned() };
    let salt = Sha1::digest([key, file].concat());
    let hash = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt), host.as_bytes());
    let names = format!("|1|{}|{}", BASE64.encode(salt), BASE64.encode(hash));
    words[names_at] = &names;
    words.join(" ")
}
