//! The lab's own I/O threads, and how its other threads wait for them.

use std::io;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle};

const IO_THREADS: usize = 2;

/// Cancelling it ends a lab.
pub type Stop = tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Runtime {
    handle: Handle,
    stop: Stop,
}

impl Runtime {
    /// Also gives the owner of the threads. The services end with it.
    pub fn start(stop: Stop) -> io::Result<(Self, tokio::runtime::Runtime)> {
        let threads = Builder::new_multi_thread().worker_threads(IO_THREADS).enable_all().build()?;
        Ok((Self { handle: threads.handle().clone(), stop }, threads))
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Blocks until `work` is done, or the lab is stopped.
    pub fn wait<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        self.handle.block_on(async {
            tokio::select! {
                biased;
                () = self.stop.cancelled() => Err(io::Error::other("the run was stopped")),
                done = work => done,
            }
        })
    }

    pub fn spawn(&self, work: impl Future<Output: Send + 'static> + Send + 'static) {
        self.handle.spawn(work);
    }

    /// On a free port of loopback.
    pub fn listen(&self) -> io::Result<TcpListener> {
        self.wait(TcpListener::bind("127.0.0.1:0"))
    }
}

/// A duration from a user's number: negative is none, and anything past a year is a year.
pub fn seconds(seconds: f64) -> Duration {
    const YEAR: f64 = 365.0 * 86_400.0;
    Duration::try_from_secs_f64(seconds.clamp(0.0, YEAR)).unwrap_or_default()
}
