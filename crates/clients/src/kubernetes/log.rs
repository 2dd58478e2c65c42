//! A Pod's log.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;

use super::{Collection, TIMEOUT, transport_error, with_query};
use crate::http::{LARGEST_REPLY, Reply, whole_body};
use crate::{Access, Error, Result};

/// A stream that has died silently is noticed after this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

impl Collection {
    /// Hands over each whole line, until the container ends, falls silent for long, or `enough` is ready.
    ///
    /// A kubelet serves only the newest file of a rotated log. A reader that stays connected is taken from one file to
    /// the next, and so misses nothing.
    pub fn follow_log(
        &self,
        name: &str,
        container: &str,
        enough: impl Future<Output = ()>,
        mut take_line: impl FnMut(&str),
    ) -> Result<()> {
        let query = [("container", container.to_owned()), ("follow", "true".to_owned())];
        let target = with_query(&format!("{}/log", self.path_of(name)?), &query);
        let label = format!("GET {}{target}", self.cluster.url());
        let read = async {
            let opening = self.cluster.open(&Method::GET, &target, "application/json", String::new());
            let Ok(response) = tokio::time::timeout(TIMEOUT, opening).await else { return Ok(()) };
            let (head, mut body) = response?.into_parts();
            if !head.status.is_success() {
                let body = whole_body(body, LARGEST_REPLY, transport_error).await?;
                let reply = Reply {
                    label: label.clone(),
                    url: target.clone(),
                    status: head.status,
                    headers: head.headers,
                    body,
                };
                return Err(Error::permanent(reply.summary()));
            }
            let mut unfinished = Vec::new();
            while let Ok(Some(frame)) = tokio::time::timeout(LONGEST_SILENCE, body.frame()).await {
                let data = frame.map_err(transport_error)?.into_data().unwrap_or_default();
                for piece in data.split_inclusive(|byte| *byte == b'\n') {
                    unfinished.extend_from_slice(piece);
                    if let Some(line) = unfinished.strip_suffix(b"\n") {
                        take_line(&String::from_utf8_lossy(line));
                        unfinished.clear();
                    }
                }
                if unfinished.len() > LARGEST_REPLY {
                    return Err(Error::permanent(format!("a line is longer than {} MiB", LARGEST_REPLY >> 20)));
                }
            }
            Ok(())
        };
        let bounded = async {
            tokio::select! { read = read => read, () = enough => Ok(()) }
        };
        self.cluster.gate.send_once(Access::Read, &label, Duration::MAX, bounded)
    }
}
