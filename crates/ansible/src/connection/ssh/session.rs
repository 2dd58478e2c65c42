//! One connection to one host.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use russh::client::{self, Handle, Msg};
use russh::{Channel, ChannelOpenFailure, cipher, kex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::process::Child;

use super::channels::Channels;
use super::known_hosts::HostKeyCheck;
use super::login::{LoadedKey, log_in};
use super::target::{Route, Target};
use super::trouble::Trouble;
use crate::connection::Knock;
use crate::connection::command::{Command, Output};
use crate::connection::resident::{Reply, Resident};

pub struct Session {
    handle: Handle<HostKeyCheck>,
    channels: Channels,
    /// A `ProxyCommand`, which is killed with the session.
    _proxy: Option<Child>,
    /// It stays open for as long as this one does.
    _bastion: Option<Arc<Self>>,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl Session {
    pub async fn open(target: &Target, bastion: Option<Arc<Self>>, keys: &[LoadedKey]) -> Result<Self, Trouble> {
        let mut proxy = None;
        let stream: Box<dyn Stream> = if let Some(bastion) = &bastion {
            Box::new(bastion.forward_to(&target.host, target.port).await?.into_stream())
        } else if let Route::Command(line) = &target.route {
            let child = proxy.insert(start_proxy(line)?);
            let pipes = child.stdout.take().zip(child.stdin.take());
            let (output, input) = pipes.ok_or(std::io::Error::from(ErrorKind::BrokenPipe))?;
            Box::new(tokio::io::join(output, input))
        } else {
            let stream = TcpStream::connect((target.host.as_str(), target.port)).await?;
            stream.set_nodelay(true)?;
            Box::new(stream)
        };
        let check = HostKeyCheck::prepare(&target.trust).await?;
        let may_send_password = check.may_send_password.clone();
        let config = client_config(target, &check);
        let mut handle = client::connect_stream(Arc::new(config), stream, check).await?;
        log_in(&mut handle, target, keys, may_send_password.load(Ordering::SeqCst)).await?;
        Ok(Self { handle, channels: Channels::default(), _proxy: proxy, _bastion: bastion })
    }

    pub fn is_closed(&self) -> bool {
        self.handle.is_closed()
    }

    pub async fn run(&self, command: &Command) -> Result<Output, Trouble> {
        self.channels.run(&self.handle, command).await
    }

    pub async fn ask(&self, resident: &Resident, message: &[u8]) -> Result<Reply, Trouble> {
        self.channels.ask(&self.handle, resident, message).await
    }

    /// Runs a line for the login shell, in a channel of its own.
    pub async fn run_apart(&self, line: &str, stdin: &[u8], limit: usize) -> Result<Output, Trouble> {
        self.channels.run_apart(&self.handle, line, stdin, limit).await
    }

    /// Whether something listens at this port, as seen from the host.
    pub async fn reaches(&self, knock: &Knock<'_>) -> Result<bool, Trouble> {
        let forwarding = self.forward_to(knock.host, knock.port);
        let Ok(answer) = tokio::time::timeout(knock.timeout, forwarding).await else { return Ok(false) };
        match answer {
            Ok(channel) => Ok(knock.is_answered_on(channel.into_stream()).await),
            Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::ConnectFailed)) => Ok(false),
            Err(error) => Err(Trouble::Said(format!("testing a port needs sshd's AllowTcpForwarding: {error}"))),
        }
    }

    async fn forward_to(&self, host: &str, port: u16) -> Result<Channel<Msg>, russh::Error> {
        self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await
    }
}

fn start_proxy(line: &str) -> std::io::Result<Child> {
    tokio::process::Command::new("/bin/sh")
        .args(["-c", &format!("exec {line}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
}

fn client_config(target: &Target, check: &HostKeyCheck) -> client::Config {
    let mut config = client::Config::default();
    config.keepalive_interval = target.keep_alive_interval;
    config.keepalive_max = target.most_unanswered_keep_alives;
    // A host that is known only by its RSA key must be asked for that one.
    config.preferred.key.to_mut().sort_by_key(|algorithm| !check.knows_key_of(algorithm));
    if check.knows_an_authority() {
        config.preferred.host_key_certificates = config.preferred.key.clone();
    }
    // OpenSSH's client offers these too, and a host in FIPS mode may take no other.
    config.preferred.kex.to_mut().extend([kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521]);
    config.preferred.cipher.to_mut().push(cipher::AES_128_GCM);
    config
}
