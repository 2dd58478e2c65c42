//! One forked copy of the worker, and the conversation that makes up a request.

use std::io;
use std::path::Path;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::runtime::{self, Interrupted};
use rackwright_core::value::json::Json;
use rackwright_core::value::secret;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::error::Error;
use super::message::{self, Message};
use super::variables::Scopes;
use super::{host, variables};
use crate::connection::Connection;

/// What a request lets the plugin ask for.
#[derive(Default)]
pub struct Reach<'a> {
    pub scopes: Option<&'a dyn Scopes>,
    pub connection: Option<&'a dyn Connection>,
    /// Without it, warnings are logged.
    pub warn: Option<&'a dyn Fn(String)>,
}

/// Why a lane is of no more use.
pub enum Breakdown {
    /// What Python did, as in "Python exited with 1".
    Python(String),
    /// A question could not be answered, or the wait was cut short.
    Ours(Error),
}

impl From<Error> for Breakdown {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl From<Interrupted> for Breakdown {
    fn from(interrupted: Interrupted) -> Self {
        Self::Ours(interrupted.into())
    }
}

/// Dropping it ends its process, and all that this has started.
pub struct Lane {
    stream: BufReader<UnixStream>,
    group: Option<Pid>,
    pub is_spent: bool,
}

impl Drop for Lane {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            killpg(group, Signal::SIGKILL).ok();
        }
    }
}

impl Lane {
    pub fn open(socket: &Path, patience: Duration) -> Result<Self, Breakdown> {
        let stream = within(patience, UnixStream::connect(socket))?;
        let mut lane = Self { stream: BufReader::new(stream), group: None, is_spent: false };
        match lane.receive(patience)?.0 {
            Message::Ready(pid) if pid > 1 => lane.group = Some(Pid::from_raw(pid)),
            Message::Ended(how) => return Err(Breakdown::Python(how)),
            _ => return Err(out_of_turn()),
        }
        Ok(lane)
    }

    /// An idle lane has nothing to say, unless it has ended.
    pub fn is_waiting(&self) -> bool {
        let read = self.stream.get_ref().try_read(&mut [0]);
        self.stream.buffer().is_empty() && read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// `patience` is for each silence. After the inner error, the lane can go on.
    pub fn converse(
        &mut self,
        request: &Json,
        reach: &Reach<'_>,
        patience: Duration,
    ) -> Result<Result<Json, Error>, Breakdown> {
        self.send(request, &[], patience)?;
        loop {
            let (message, attached) = self.receive(patience)?;
            let (answer, attached) = match message {
                Message::Variables(question) => {
                    variables::answer(reach.scopes.ok_or_else(out_of_turn)?, question, attached)?
                }
                Message::Host(question) => host::answer(reach.connection.ok_or_else(out_of_turn)?, question, attached)?,
                Message::Warning(text) => {
                    reach.warn.unwrap_or(&log_warning)(text);
                    continue;
                }
                Message::Remark(text) => {
                    tracing::info!("{}", secret::redact(&text));
                    continue;
                }
                Message::Done(result) => return Ok(Ok(result)),
                Message::Last(result) => {
                    self.is_spent = true;
                    return Ok(Ok(result));
                }
                Message::Failed(why) => return Ok(Err(Error::Failed(why))),
                Message::Undefined(why) => return Ok(Err(Error::Undefined(why))),
                Message::Held(deed) => return Ok(Err(Error::HeldBack(deed))),
                Message::Ended(how) => {
                    self.group = None;
                    return Err(Breakdown::Python(how));
                }
                Message::Ready(_) => return Err(out_of_turn()),
            };
            self.send(&answer, &attached, patience)?;
        }
    }

    fn send(&mut self, message: &Json, attached: &[u8], patience: Duration) -> Result<(), Breakdown> {
        let text = message.to_string();
        let head = format!("rackwright {} {}\n{text}", text.len(), attached.len());
        within(patience, async {
            // If the process has gone, the next message says why.
            if self.stream.write_all(head.as_bytes()).await.is_ok() {
                self.stream.write_all(attached).await.ok();
            }
            Ok(())
        })
    }

    fn receive(&mut self, patience: Duration) -> Result<(Message, Vec<u8>), Breakdown> {
        within(patience, message::read(&mut self.stream))
    }
}

fn log_warning(text: String) {
    tracing::warn!("{}", secret::redact(&text));
}

fn out_of_turn() -> Breakdown {
    Breakdown::Python("sent a message out of turn".into())
}

pub fn within<T>(patience: Duration, work: impl Future<Output = io::Result<T>>) -> Result<T, Breakdown> {
    let deed = match runtime::wait(async { tokio::time::timeout(patience, work).await })? {
        Ok(Ok(done)) => return Ok(done),
        Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => error.to_string(),
        Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => "has died".into(),
        Ok(Err(error)) => format!("cannot be reached: {error}"),
        Err(_) => format!("hangs: it was silent for {}s (RACKWRIGHT_PYTHON_TIMEOUT)", patience.as_secs_f64()),
    };
    Err(Breakdown::Python(deed))
}
