//! Connecting and logging in. A session is shared by all that use the same target, a bastion above all.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::BoxFuture;
use rackwright_core::value::secret::Secret;
use russh::client::{self, Handle, KeyboardInteractiveAuthResponse};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{cipher, kex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;

use super::known_hosts::KnownKeys;
use super::shell::Channels;
use super::target::{Route, Target, Trust};

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Said(String),
    #[error(transparent)]
    Ssh(#[from] russh::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub struct Session {
    pub handle: Handle<HostKeyCheck>,
    pub channels: Channels,
    _proxy: Option<tokio::process::Child>,
}

pub struct HostKeyCheck {
    trust: Trust,
    known: KnownKeys,
    takes_password: Arc<AtomicBool>,
}

impl client::Handler for HostKeyCheck {
    type Error = Trouble;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool, Trouble> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = offered else { return Ok(false) };
        self.takes_password.store(self.trust.check(&self.known, key).map_err(Trouble::Said)?, Ordering::SeqCst);
        Ok(true)
    }
}

/// A key's text, and its passphrase.
type LockedKey = (Secret, Option<Secret>);
type Slot = Arc<Mutex<Option<Arc<Session>>>>;

#[derive(Default)]
pub struct Sessions {
    slots: parking_lot::Mutex<HashMap<Target, Slot>>,
    /// Decrypting a key takes about a second, so each is read once.
    keys: parking_lot::Mutex<HashMap<LockedKey, Arc<PrivateKey>>>,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl Sessions {
    pub fn forget(&self, target: &Target) {
        self.slots.lock().remove(target);
    }

    pub fn get<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Arc<Session>, Trouble>> {
        Box::pin(async move {
            let slot = self.slots.lock().entry(target.clone()).or_default().clone();
            let mut slot = slot.lock().await;
            if let Some(open) = slot.as_ref().filter(|session| !session.handle.is_closed()) {
                return Ok(open.clone());
            }
            let bastion = match &target.route {
                Route::Jump(bastion) => Some(
                    self.get(bastion)
                        .await
                        .map_err(|trouble| Trouble::Said(format!("the bastion {}: {trouble}", bastion.host)))?,
                ),
                _ => None,
            };
            let keys = self.keys_of(target);
            let opened = tokio::time::timeout(target.connect_timeout, open(target, bastion, keys)).await;
            let session = opened
                .map_err(|_| Trouble::Said(format!("no login within {}s", target.connect_timeout.as_secs())))??;
            Ok(slot.insert(Arc::new(session)).clone())
        })
    }

    /// Each key, or why it cannot be used.
    fn keys_of(&self, target: &Target) -> Vec<Result<Arc<PrivateKey>, String>> {
        let given = target.login.key.iter().map(|text| ("the given key".to_owned(), Ok(text.clone())));
        let stored = target
            .key_files
            .iter()
            .map(|path| (path.display().to_string(), std::fs::read_to_string(path).map(Secret::from)));
        let decode = |(name, text): (String, std::io::Result<Secret>)| {
            let identity = (text.map_err(|error| format!("{name}: {error}"))?, target.login.passphrase.clone());
            let mut keys = self.keys.lock();
            if let Some(known) = keys.get(&identity) {
                return Ok(known.clone());
            }
            // A key that passed through an environment variable or an editor often has other line ends.
            let text = identity.0.expose().trim_start_matches('\u{feff}').trim().replace("\\n", "\n").replace('\r', "");
            let key = russh::keys::decode_secret_key(&text, None)
                .or_else(|_| russh::keys::decode_secret_key(&text, identity.1.as_ref().map(Secret::expose)));
            Ok(keys.entry(identity).or_insert(Arc::new(key.map_err(|error| format!("{name}: {error}"))?)).clone())
        };
        given.chain(stored).map(decode).collect()
    }
}

async fn open(
    target: &Target,
    bastion: Option<Arc<Session>>,
    keys: Vec<Result<Arc<PrivateKey>, String>>,
) -> Result<Session, Trouble> {
    let mut proxy = None;
    let stream: Box<dyn Stream> = match (&target.route, bastion) {
        (_, Some(bastion)) => Box::new(
            bastion
                .handle
                .channel_open_direct_tcpip(&target.host, target.port.into(), "127.0.0.1", 0)
                .await?
                .into_stream(),
        ),
        (Route::Command(line), _) => {
            let mut command = tokio::process::Command::new("/bin/sh");
            let child = proxy.insert(
                command
                    .args(["-c", &format!("exec {line}")])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null())
                    .kill_on_drop(true)
                    .spawn()?,
            );
            let (output, input) = child
                .stdout
                .take()
                .zip(child.stdin.take())
                .ok_or(std::io::Error::from(std::io::ErrorKind::BrokenPipe))?;
            Box::new(tokio::io::join(output, input))
        }
        _ => {
            let stream = tokio::net::TcpStream::connect((target.host.as_str(), target.port)).await?;
            stream.set_nodelay(true)?;
            Box::new(stream)
        }
    };
    let known = target.trust.known_keys().map_err(Trouble::Said)?;
    let mut config = client::Config::default();
    (config.keepalive_interval, config.keepalive_max) =
        (Some(target.keep_alive.0).filter(|pause| !pause.is_zero()), target.keep_alive.1);
    // A host that is known only by its RSA key must be asked for that one.
    let is_known = |offered: &Algorithm| {
        known
            .accepted
            .iter()
            .chain(known.without_port.iter().filter(|_| known.accepted.is_empty()))
            .any(|key| key.algorithm() == *offered || (key.algorithm().is_rsa() && offered.clone().is_rsa()))
    };
    config.preferred.key.to_mut().sort_by_key(|algorithm| !is_known(algorithm));
    // OpenSSH's client offers these too, and a host in FIPS mode may take no other.
    config.preferred.kex.to_mut().extend([kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521]);
    config.preferred.cipher.to_mut().push(cipher::AES_128_GCM);
    let takes_password = Arc::<AtomicBool>::default();
    let check = HostKeyCheck { trust: target.trust.clone(), known, takes_password: takes_password.clone() };
    let mut handle = client::connect_stream(Arc::new(config), stream, check).await?;
    let password = target.login.password.as_ref().filter(|_| takes_password.load(Ordering::SeqCst));
    if !log_in(&mut handle, target, &keys, password).await? {
        let mut unusable: String =
            keys.iter().filter_map(|key| key.as_ref().err()).map(|why| format!("; cannot use {why}")).collect();
        if password != target.login.password.as_ref() {
            unusable.push_str("; the password was not sent, because the host's key has changed");
        }
        return Err(Trouble::Said(format!(
            "Permission denied for {}: no key or password was accepted{unusable}",
            target.user
        )));
    }
    Ok(Session { handle, channels: Channels::default(), _proxy: proxy })
}

/// `path` is a public key, a private one in OpenSSH's format, even if locked, or one with a `.pub` beside it.
fn is_key_of(path: &Path, key: &PublicKey) -> bool {
    let public =
        [path.to_owned(), path.with_added_extension("pub")].map(|path| russh::keys::load_public_key(path).ok());
    let private = std::fs::read(path).ok().and_then(|text| PrivateKey::from_openssh(text).ok());
    public
        .iter()
        .flatten()
        .chain(private.as_ref().map(PrivateKey::public_key))
        .any(|own| own.key_data() == key.key_data())
}

/// Tries the given keys, the agent's, and then the password.
async fn log_in(
    handle: &mut Handle<HostKeyCheck>,
    target: &Target,
    keys: &[Result<Arc<PrivateKey>, String>],
    password: Option<&Secret>,
) -> Result<bool, Trouble> {
    let (user, rsa_hash) = (target.user.as_str(), handle.best_supported_rsa_hash().await?.flatten());
    for key in keys.iter().flatten() {
        if handle.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key.clone(), rsa_hash)).await?.success() {
            return Ok(true);
        }
    }
    if let Some(Ok(mut agent)) =
        futures::future::OptionFuture::from(target.agent.clone().map(AgentClient::connect_uds)).await
    {
        for identity in agent.request_identities().await.unwrap_or_default() {
            let AgentIdentity::PublicKey { key, .. } = identity else { continue };
            if target.only_given_keys && !target.key_files.iter().any(|path| is_key_of(path, &key)) {
                continue;
            }
            let hash = rsa_hash.filter(|_| key.algorithm().is_rsa());
            if handle
                .authenticate_publickey_with(user, key, hash, &mut agent)
                .await
                .is_ok_and(|result| result.success())
            {
                return Ok(true);
            }
        }
    }
    let Some(password) = password.map(Secret::expose) else { return Ok(false) };
    match handle.authenticate_password(user, password).await? {
        client::AuthResult::Success => return Ok(true),
        // A wrong password is not tried a second way, since that would count twice towards a lockout.
        client::AuthResult::Failure { remaining_methods, .. }
            if remaining_methods.contains(&russh::MethodKind::Password) =>
        {
            return Ok(false);
        }
        client::AuthResult::Failure { .. } => {}
    }
    let mut reply = handle.authenticate_keyboard_interactive_start(user, None).await?;
    while let KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } = reply {
        reply = handle.authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()]).await?;
    }
    Ok(matches!(reply, KeyboardInteractiveAuthResponse::Success))
}
