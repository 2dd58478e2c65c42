//! Logging in: with the given keys and their certificates, then the agent's, then the password.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::secret::Secret;
use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, decode_secret_key, load_public_key};
use russh::{AgentAuthError, MethodKind, Signer};
use tokio::net::UnixStream;

use super::certificates::UserCertificates;
use super::known_hosts::HostKeyCheck;
use super::target::Target;
use super::trouble::Trouble;

/// A key, or why it cannot be used.
pub type LoadedKey = Result<Arc<PrivateKey>, String>;

/// A key's text, and its passphrase.
type LockedKey = (Secret, Option<Secret>);

/// Decrypting a key takes about a second, so each is decrypted once.
#[derive(Default)]
pub struct PrivateKeys(Mutex<HashMap<LockedKey, Arc<PrivateKey>>>);

impl PrivateKeys {
    pub fn of(&self, target: &Target) -> Vec<LoadedKey> {
        let passphrase = &target.login.passphrase;
        let mut keys = Vec::new();
        if let Some(text) = &target.login.key {
            let key = self.decode((text.clone(), passphrase.clone()));
            keys.push(key.map_err(|why| format!("the given key: {why}")));
        }
        for path in &target.key_files {
            let key = match std::fs::read_to_string(path) {
                Ok(text) => self.decode((Secret::from(text), passphrase.clone())),
                Err(error) => Err(error.to_string()),
            };
            keys.push(key.map_err(|why| format!("{}: {why}", path.display())));
        }
        keys
    }

    fn decode(&self, locked: LockedKey) -> LoadedKey {
        let mut decoded = self.0.lock();
        if let Some(known) = decoded.get(&locked) {
            return Ok(known.clone());
        }
        let (text, passphrase) = &locked;
        // A key that passed through an environment variable or an editor often has other line ends.
        let text = text.expose().trim_start_matches('\u{feff}').trim().replace("\\n", "\n").replace('\r', "");
        let key = decode_secret_key(&text, None)
            .or_else(|_| decode_secret_key(&text, passphrase.as_ref().map(Secret::expose)))
            .map_err(|error| error.to_string())?;
        Ok(decoded.entry(locked).or_insert(Arc::new(key)).clone())
    }
}

pub async fn log_in(
    handle: &mut Handle<HostKeyCheck>,
    target: &Target,
    keys: &[LoadedKey],
    may_send_password: bool,
) -> Result<(), Trouble> {
    let user = &target.user;
    let rsa_hash = handle.best_supported_rsa_hash().await?.flatten();
    let certificates = UserCertificates::read(&target.certificate_files);
    for key in keys.iter().flatten() {
        let signing = || PrivateKeyWithHashAlg::new(key.clone(), rsa_hash);
        for certificate in certificates.of(key.public_key()) {
            if handle.authenticate_openssh_cert(user, signing(), certificate).await?.success() {
                return Ok(());
            }
        }
        if handle.authenticate_publickey(user, signing()).await?.success() {
            return Ok(());
        }
    }
    if try_agent(handle, target, &certificates, rsa_hash).await {
        return Ok(());
    }
    if may_send_password
        && let Some(password) = &target.login.password
        && try_password(handle, user, password.expose()).await?
    {
        return Ok(());
    }

    let mut message = format!("Permission denied for {user}: no key or password was accepted");
    for why in keys.iter().filter_map(|key| key.as_ref().err()).chain(&certificates.complaints) {
        message.push_str(&format!("; cannot use {why}"));
    }
    if target.login.password.is_some() && !may_send_password {
        message.push_str("; the password was not sent, because the host's key has changed");
    }
    Err(Trouble::Said(message))
}

async fn try_agent(
    handle: &mut Handle<HostKeyCheck>,
    target: &Target,
    certificates: &UserCertificates,
    rsa_hash: Option<HashAlg>,
) -> bool {
    let Some(socket) = &target.agent else { return false };
    let Ok(mut agent) = AgentClient::connect_uds(socket).await else { return false };
    let user = &target.user;
    let is_accepted = |answer: Result<AuthResult, _>| answer.is_ok_and(|answer| answer.success());
    for identity in agent.request_identities().await.unwrap_or_default() {
        let key = match &identity {
            AgentIdentity::PublicKey { key, .. } => key.clone(),
            AgentIdentity::Certificate { certificate, .. } => certificate.public_key().clone().into(),
        };
        if target.only_given_keys && !target.key_files.iter().any(|path| is_key_of(path, &key)) {
            continue;
        }
        let hash = rsa_hash.filter(|_| key.algorithm().is_rsa());
        let answer = match identity {
            AgentIdentity::Certificate { certificate, .. } => {
                handle.authenticate_certificate_with(user, certificate, hash, &mut agent).await
            }
            AgentIdentity::PublicKey { .. } => {
                for certificate in certificates.of(&key) {
                    let mut signer = KeyInAgent { agent: &mut agent, key: key.clone() };
                    if is_accepted(handle.authenticate_certificate_with(user, certificate, hash, &mut signer).await) {
                        return true;
                    }
                }
                handle.authenticate_publickey_with(user, key, hash, &mut agent).await
            }
        };
        if is_accepted(answer) {
            return true;
        }
    }
    false
}

/// Signs for a certificate that is in a file, while the agent knows only its key.
struct KeyInAgent<'a> {
    agent: &'a mut AgentClient<UnixStream>,
    key: PublicKey,
}

impl Signer for KeyInAgent<'_> {
    type Error = AgentAuthError;

    async fn auth_sign(
        &mut self,
        _certificate: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> Result<Vec<u8>, AgentAuthError> {
        let identity = AgentIdentity::PublicKey { key: self.key.clone(), comment: String::new() };
        self.agent.auth_sign(&identity, hash, data).await
    }
}

/// `path` is a public key, a private one in OpenSSH's format, even if locked, or one with a `.pub` beside it.
fn is_key_of(path: &Path, key: &PublicKey) -> bool {
    let private = std::fs::read(path).ok().and_then(|text| PrivateKey::from_openssh(text).ok());
    let candidates = [
        load_public_key(path).ok(),
        load_public_key(path.with_added_extension("pub")).ok(),
        private.map(|private| private.public_key().clone()),
    ];
    candidates.iter().flatten().any(|own| own.key_data() == key.key_data())
}

async fn try_password(handle: &mut Handle<HostKeyCheck>, user: &str, password: &str) -> Result<bool, Trouble> {
    let AuthResult::Failure { remaining_methods, .. } = handle.authenticate_password(user, password).await? else {
        return Ok(true);
    };
    // A wrong password is not tried a second way, since that would count twice towards a lockout.
    if remaining_methods.contains(&MethodKind::Password) {
        return Ok(false);
    }
    let mut reply = handle.authenticate_keyboard_interactive_start(user, None).await?;
    while let KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } = reply {
        reply = handle.authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()]).await?;
    }
    Ok(matches!(reply, KeyboardInteractiveAuthResponse::Success))
}
