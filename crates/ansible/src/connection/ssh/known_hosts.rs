//! Whether a host's key is the one that we know. russh's own check takes revoked keys and misses wildcards.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use rackwright_core::context::RunContext;
use rackwright_core::files;
use russh::client;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use super::certificates;
use super::config::matches_list;
use super::target::{Checking, Trust};
use super::trouble::Trouble;

/// New keys that no file would take, by host.
#[derive(Default)]
struct UnrecordedKeys(Mutex<Vec<(String, PublicKey)>>);

impl UnrecordedKeys {
    /// A key that was met while a plan was checked must still hold when the plan is applied, in another pass. So the
    /// list is asked for on an I/O thread: those see the same pass for the whole run.
    async fn of_run() -> std::io::Result<Arc<Self>> {
        Ok(tokio::spawn(async { RunContext::current().kept::<Self>() }).await?)
    }

    fn of_host(&self, name: &str) -> Vec<PublicKey> {
        self.0.lock().iter().filter(|(own, _)| own == name).map(|(_, key)| key.clone()).collect()
    }
}

/// The keys that are on record for one host.
#[derive(Default)]
struct KnownKeys {
    accepted: Vec<PublicKey>,
    without_port: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
    /// They may sign the host's certificate.
    authorities: Vec<PublicKey>,
}

impl KnownKeys {
    fn read(trust: &Trust, unrecorded: &UnrecordedKeys) -> Result<Self, String> {
        let mut known = Self::default();
        for bytes in trust.files.iter().filter_map(|path| std::fs::read(path).ok()) {
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                known.read_line(line, trust);
            }
        }
        known.accepted.extend(unrecorded.of_host(&trust.name));
        if let Some(pinned) = &trust.pinned_key {
            let key = pinned.split_whitespace().find_map(parse_key);
            known.accepted = vec![key.ok_or("the pinned host key is not an SSH public key")?];
            known.authorities.clear();
        }
        Ok(known)
    }

    fn read_line(&mut self, line: &str, trust: &Trust) {
        let (marker, names, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [marker @ ("@revoked" | "@cert-authority"), names, _, key, ..] => (Some(marker), names, key),
            [names, _, key, ..] if !names.starts_with(['#', '@']) => (None, names, key),
            _ => return,
        };
        let has_full_name = is_among(&trust.name, names);
        if !has_full_name && !trust.name_without_port.iter().any(|name| is_among(name, names)) {
            return;
        }
        let list = match marker {
            Some("@revoked") => &mut self.revoked,
            Some(_) => &mut self.authorities,
            None if has_full_name => &mut self.accepted,
            None => &mut self.without_port,
        };
        list.extend(parse_key(key));
    }

    /// An entry without the port counts only where there is none with it.
    fn trusted(&self) -> &[PublicKey] {
        if self.accepted.is_empty() { &self.without_port } else { &self.accepted }
    }
}

/// Judges the key that a host shows when a session opens.
pub struct HostKeyCheck {
    trust: Trust,
    known: KnownKeys,
    unrecorded: Arc<UnrecordedKeys>,
    /// Set once the key is accepted, but not if it has changed, even with checking off.
    pub may_send_password: Arc<AtomicBool>,
}

impl client::Handler for HostKeyCheck {
    type Error = Trouble;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool, Trouble> {
        let verdict = match offered {
            PublicKeyOrCertificate::PublicKey { key, .. } => self.judge(key),
            PublicKeyOrCertificate::Certificate(certificate) => self.judge_certificate(certificate),
        };
        let may_send_password = verdict.map_err(Trouble::Said)?;
        self.may_send_password.store(may_send_password, Ordering::SeqCst);
        Ok(true)
    }
}

impl HostKeyCheck {
    pub async fn prepare(trust: &Trust) -> Result<Self, Trouble> {
        let unrecorded = UnrecordedKeys::of_run().await?;
        let known = KnownKeys::read(trust, &unrecorded).map_err(Trouble::Said)?;
        Ok(Self { trust: trust.clone(), known, unrecorded, may_send_password: Arc::default() })
    }

    pub fn knows_key_of(&self, algorithm: &Algorithm) -> bool {
        let is_rsa = algorithm.clone().is_rsa();
        self.known.trusted().iter().any(|key| key.algorithm() == *algorithm || (is_rsa && key.algorithm().is_rsa()))
    }

    pub fn knows_an_authority(&self) -> bool {
        !self.known.authorities.is_empty()
    }

    /// As in OpenSSH, a certificate that proves nothing leaves its key to be judged alone.
    fn judge_certificate(&self, certificate: &Certificate) -> Result<bool, String> {
        let keys = [certificate.public_key(), certificate.signature_key()];
        if self.known.revoked.iter().any(|revoked| keys.contains(&revoked.key_data())) {
            return Err("Host key verification failed: the certificate's key or its authority is revoked".into());
        }
        let host = self.trust.name_without_port.as_ref().unwrap_or(&self.trust.name);
        let Err(flaw) = certificates::check_of_host(certificate, host, &self.known.authorities) else {
            return Ok(true);
        };
        let verdict = self.judge(&certificate.public_key().clone().into());
        verdict.map_err(|refusal| format!("{refusal}. Its certificate does not count, as {flaw}"))
    }

    /// Refuses the key, or says whether the host may be sent a password.
    fn judge(&self, offered: &PublicKey) -> Result<bool, String> {
        let is_in = |keys: &[PublicKey]| keys.iter().any(|key| key.key_data() == offered.key_data());
        let refuse = |why: &str| {
            let fingerprint = offered.fingerprint(HashAlg::Sha256);
            Err(format!("Host key verification failed: the key {} {fingerprint} {why}", offered.algorithm()))
        };
        if is_in(&self.known.revoked) {
            return refuse("is revoked");
        }
        if is_in(self.known.trusted()) {
            return Ok(true);
        }
        if self.trust.pinned_key.is_some() {
            return refuse("is not the pinned one");
        }
        let has_changed = !self.known.accepted.is_empty();
        let file = self.trust.files.first().cloned().unwrap_or_default();
        match self.trust.checking {
            Checking::Off => Ok(!has_changed),
            _ if has_changed => refuse(&format!("is not the one in {}: it has changed", file.display())),
            Checking::Strict => refuse(&format!(
                "is not known. Add it to {}, or use -o StrictHostKeyChecking=accept-new",
                file.display()
            )),
            Checking::AcceptNew => {
                self.record(offered, &file)?;
                Ok(true)
            }
        }
    }

    fn record(&self, key: &PublicKey, file: &Path) -> Result<(), String> {
        let name = &self.trust.name;
        let line = format!("{name} {}", key.to_openssh().map_err(|error| error.to_string())?);
        // As with OpenSSH, a read-only home is no reason to stay away from the host.
        if let Err(error) = append_line(file, &line) {
            let file = file.display();
            tracing::warn!("the key of {name} holds for this run only, as {file} cannot be written: {error}");
            self.unrecorded.0.lock().push((name.clone(), key.clone()));
        }
        Ok(())
    }
}

/// In one write, since other hosts' keys may be added at the same time.
fn append_line(file: &Path, line: &str) -> std::io::Result<()> {
    let content = std::fs::read(file).unwrap_or_default();
    let separator = if content.is_empty() || content.ends_with(b"\n") { "" } else { "\n" };
    std::fs::create_dir_all(files::parent(file))?;
    let mut opened = std::fs::File::options().create(true).append(true).open(file)?;
    opened.write_all(format!("{separator}{line}\n").as_bytes())
}

/// `names` is a list of patterns, or one hashed name.
pub fn is_among(name: &str, names: &str) -> bool {
    let Some((salt, hash)) = names.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) else {
        return matches_list(names.split(','), name);
    };
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &BASE64.decode(salt).unwrap_or_default());
    hmac::verify(&key, name.to_lowercase().as_bytes(), &BASE64.decode(hash).unwrap_or_default()).is_ok()
}

fn parse_key(encoded: &str) -> Option<PublicKey> {
    PublicKey::from_bytes(&BASE64.decode(encoded).ok()?).ok()
}
