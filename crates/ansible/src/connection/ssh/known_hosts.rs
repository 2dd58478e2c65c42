//! Whether a host's key is the one that we know. russh's own check takes revoked keys and misses wildcards.

use std::io::Write;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use russh::keys::{HashAlg, PublicKey};

use super::config::matches_list;
use super::target::{Checking, Trust};

/// New keys that no file would take, by host. They hold until the process ends.
static UNRECORDED: Mutex<Vec<(String, PublicKey)>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct KnownKeys {
    pub accepted: Vec<PublicKey>,
    pub without_port: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
}

impl Trust {
    pub fn known_keys(&self) -> Result<KnownKeys, String> {
        let mut known = KnownKeys::default();
        for bytes in self.files.iter().filter_map(|path| std::fs::read(path).ok()) {
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                let (is_revoked, names, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                    ["@revoked", names, _, key, ..] => (true, names, key),
                    [names, _, key, ..] if !names.starts_with(['#', '@']) => (false, names, key),
                    _ => continue,
                };
                let is_own = is_among(&self.name, names);
                let list = match (is_revoked, is_own) {
                    (_, false) if !self.name_without_port.iter().any(|name| is_among(name, names)) => continue,
                    (true, _) => &mut known.revoked,
                    (false, true) => &mut known.accepted,
                    (false, false) => &mut known.without_port,
                };
                list.extend(parse_key(key));
            }
        }
        let unrecorded = UNRECORDED.lock();
        known.accepted.extend(unrecorded.iter().filter(|(name, _)| *name == self.name).map(|(_, key)| key.clone()));
        if let Some(pinned) = &self.pinned_key {
            known.accepted = vec![
                pinned.split_whitespace().find_map(parse_key).ok_or("the pinned host key is not an SSH public key")?,
            ];
        }
        Ok(known)
    }

    /// Says whether the host may be sent a password: not if its key has changed, even with checking off.
    pub fn check(&self, known: &KnownKeys, offered: &PublicKey) -> Result<bool, String> {
        let is_in = |keys: &[PublicKey]| keys.iter().any(|key| key.key_data() == offered.key_data());
        let refuse = |why: &str| {
            Err(format!(
                "Host key verification failed: the key {} {} {why}",
                offered.algorithm(),
                offered.fingerprint(HashAlg::Sha256)
            ))
        };
        let file = self.files.first().cloned().unwrap_or_default();
        match self.checking {
            _ if is_in(&known.revoked) => refuse("is revoked"),
            _ if is_in(&known.accepted) => Ok(true),
            _ if known.accepted.is_empty() && is_in(&known.without_port) => Ok(true),
            _ if self.pinned_key.is_some() => refuse("is not the pinned one"),
            Checking::Off => Ok(known.accepted.is_empty()),
            _ if !known.accepted.is_empty() => refuse(&format!("is not the one in {}: it has changed", file.display())),
            Checking::Strict => refuse(&format!(
                "is not known. Add it to {}, or use -o StrictHostKeyChecking=accept-new",
                file.display()
            )),
            Checking::AcceptNew => {
                let line = format!("\n{} {}\n", self.name, offered.to_openssh().map_err(|error| error.to_string())?);
                let ends_cleanly =
                    std::fs::read(&file).map_or(true, |content| content.last().is_none_or(|last| *last == b'\n'));
                let opened = std::fs::create_dir_all(rackwright_core::files::parent(&file))
                    .and_then(|()| std::fs::File::options().create(true).append(true).open(&file));
                let written =
                    opened.and_then(|mut opened| opened.write_all(&line.as_bytes()[usize::from(ends_cleanly)..]));
                // As with OpenSSH, a read-only home is no reason to stay away from the host.
                if let Err(error) = written {
                    let file = file.display();
                    tracing::warn!(
                        "the key of {} holds for this run only, as {file} cannot be written: {error}",
                        self.name
                    );
                    UNRECORDED.lock().push((self.name.clone(), offered.clone()));
                }
                Ok(true)
            }
        }
    }
}

fn is_among(name: &str, names: &str) -> bool {
    let Some((salt, hash)) = names.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) else {
        return matches_list(names.split(','), name);
    };
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &BASE64.decode(salt).unwrap_or_default());
    hmac::verify(&key, name.to_lowercase().as_bytes(), &BASE64.decode(hash).unwrap_or_default()).is_ok()
}

fn parse_key(encoded: &str) -> Option<PublicKey> {
    PublicKey::from_bytes(&BASE64.decode(encoded).ok()?).ok()
}
