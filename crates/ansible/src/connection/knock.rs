//! Trying a TCP port.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

/// A server that says more than this is not listened to any longer.
const LONGEST_GREETING: usize = 1 << 20;

pub struct Knock<'a> {
    pub host: &'a str,
    pub port: u16,
    /// For connecting.
    pub timeout: Duration,
    /// Judges what the server has said so far. If it accepts silence, nothing is read.
    pub accepts: &'a (dyn Fn(&[u8]) -> bool + Sync),
    pub time_to_listen: Duration,
}

impl Knock<'_> {
    pub(super) async fn is_answered_on(&self, mut stream: impl AsyncRead + Unpin) -> bool {
        let listen = async {
            let mut heard = Vec::new();
            while !(self.accepts)(&heard) {
                if heard.len() > LONGEST_GREETING || !matches!(stream.read_buf(&mut heard).await, Ok(1..)) {
                    return false;
                }
            }
            true
        };
        tokio::time::timeout(self.time_to_listen, listen).await.unwrap_or(false)
    }
}
