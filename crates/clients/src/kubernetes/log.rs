//! A Pod's log.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use kube::client::Body;

use super::cluster::{JSON, TIMEOUT, transport_error, whole_reply, with_query};
use super::collection::Collection;
use crate::http::LARGEST_REPLY;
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
        take_line: impl FnMut(&str),
    ) -> Result<()> {
        let query = [("container", container.to_owned()), ("follow", "true".to_owned())];
        let target = with_query(&format!("{}/log", self.path_of(name)?), &query);
        let label = self.cluster.label(&Method::GET, &target);
        let read = async {
            let opening = self.cluster.open(&Method::GET, &target, JSON, String::new());
            let Ok(opened) = tokio::time::timeout(TIMEOUT, opening).await else { return Ok(()) };
            let response = opened?;
            if !response.status().is_success() {
                let refusal = whole_reply(&label, &target, response).await?;
                return Err(Error::permanent(refusal.summary()));
            }
            read_lines(response.into_body(), take_line).await
        };
        let read_until_enough = async {
            tokio::select! {
                outcome = read => outcome,
                () = enough => Ok(()),
            }
        };
        self.cluster.gate.send_once(Access::Read, &label, Duration::MAX, read_until_enough)
    }
}

async fn read_lines(mut body: Body, mut take_line: impl FnMut(&str)) -> Result<()> {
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
}
