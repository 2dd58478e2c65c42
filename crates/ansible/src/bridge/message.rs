//! What Python says: a line with two lengths, then so much JSON, then so many attached bytes.

use std::io;

use rackwright_core::value::json::Json;
use serde::Deserialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::{host, variables};
use crate::connection::LARGEST_FILE;

const LONGEST_HEADER: u64 = 80;
const LARGEST_JSON: usize = 256 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// With the lane's process id.
    Ready(i32),
    Variables(variables::Question),
    Host(host::Question),
    Warning(String),
    Remark(String),
    Done(Json),
    /// The same, and the lane is to take no other request.
    Last(Json),
    Failed(String),
    Undefined(String),
    Held(String),
    /// From the worker: how the lane's process has ended.
    Ended(String),
}

pub async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<(Message, Vec<u8>)> {
    let mut header = Vec::new();
    if stream.take(LONGEST_HEADER).read_until(b'\n', &mut header).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let (json_size, attached_size) = sizes_in(&header).ok_or_else(|| rubbish(&header))?;
    let mut json = vec![0; json_size];
    stream.read_exact(&mut json).await?;
    let message = serde_json::from_slice(&json).map_err(|error| {
        io::Error::new(io::ErrorKind::InvalidData, format!("sent a message that cannot be read: {error}"))
    })?;
    let mut attached = vec![0; attached_size];
    stream.read_exact(&mut attached).await?;
    Ok((message, attached))
}

fn sizes_in(header: &[u8]) -> Option<(usize, usize)> {
    let (json, attached) = str::from_utf8(header).ok()?.strip_prefix("rackwright ")?.trim_end().split_once(' ')?;
    let sizes = (json.parse().ok()?, attached.parse().ok()?);
    (sizes.0 <= LARGEST_JSON && sizes.1 <= LARGEST_FILE).then_some(sizes)
}

pub fn rubbish(bytes: &[u8]) -> io::Error {
    let shown = String::from_utf8_lossy(bytes);
    io::Error::new(io::ErrorKind::InvalidData, format!("printed rubbish: {:?}", shown.trim()))
}

/// Reads the bytes as a message, and its result as a value.
#[cfg(fuzzing)]
pub fn fuzz(mut bytes: &[u8]) {
    if let Ok((Message::Done(result), _)) = futures::executor::block_on(read(&mut bytes))
        && let Ok(crossed) = super::wire::Crossed::try_from(result)
    {
        super::wire::encode(&crossed.0).expect("what has crossed can go back");
    }
}
