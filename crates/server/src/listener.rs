//! Connections, plain or in TLS.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rackwright_core::runtime;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

const TIME_FOR_HANDSHAKE: Duration = Duration::from_secs(10);

pub struct Listener {
    tcp: TcpListener,
    tls: Option<Tls>,
    /// Side by side, so that a silent client holds up no other.
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

struct Tls {
    chain: PathBuf,
    key: PathBuf,
    acceptor: TlsAcceptor,
}

impl Tls {
    fn load((chain, key): (PathBuf, PathBuf)) -> io::Result<Self> {
        Ok(Self { acceptor: acceptor(&chain, &key)?, chain, key })
    }

    /// Certificates are renewed in place. Halfway through that the files do not match, and the last pair stays in use.
    fn reload(&mut self) {
        if let Ok(renewed) = acceptor(&self.chain, &self.key) {
            self.acceptor = renewed;
        }
    }
}

fn acceptor(chain: &Path, key: &Path) -> io::Result<TlsAcceptor> {
    let build = || -> Result<_, Box<dyn std::error::Error>> {
        let certificates = CertificateDer::pem_file_iter(chain)?.collect::<Result<_, _>>()?;
        Ok(rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(certificates, PrivateKeyDer::from_pem_file(key)?)?)
    };
    let config = build().map_err(|error| {
        io::Error::other(format!("cannot use {} and {} for TLS: {error}", chain.display(), key.display()))
    })?;
    Ok(Arc::new(config).into())
}

impl Listener {
    pub fn bind(address: SocketAddr, files: Option<(PathBuf, PathBuf)>) -> io::Result<Self> {
        let tls = files.map(Tls::load).transpose()?;
        let tcp = runtime::handle()
            .block_on(TcpListener::bind(address))
            .map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))?;
        Ok(Self { tcp, tls, handshakes: JoinSet::new() })
    }

    pub fn url(&self) -> io::Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.tcp.local_addr()?))
    }
}

impl axum::serve::Listener for Listener {
    type Io = Either<TcpStream, TlsStream<TcpStream>>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = tokio::select! {
                accepted = axum::serve::Listener::accept(&mut self.tcp) => accepted,
                Some(done) = self.handshakes.join_next() => match done {
                    Ok(Some((stream, peer))) => return (Either::Right(stream), peer),
                    _ => continue,
                },
            };
            stream.set_nodelay(true).ok();
            let Some(tls) = &mut self.tls else { return (Either::Left(stream), peer) };
            tls.reload();
            let handshake = tokio::time::timeout(TIME_FOR_HANDSHAKE, tls.acceptor.accept(stream));
            self.handshakes.spawn(async move {
                let secured = handshake.await.ok()?.ok()?;
                Some((secured, peer))
            });
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
