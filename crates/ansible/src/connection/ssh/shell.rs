//! A shell on one channel, and how a command's output is told from the next one's.

use std::sync::Arc;

use rackwright_core::runtime;
use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelWriteHalf, Sig};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::trouble::Trouble;
use crate::connection::command::{Command, LARGEST_OUTPUT, Output, SILENCE_AFTER_END, after_marker, too_much_output};
use crate::connection::resident::answer_in;

/// The exit status stands in so many columns at the end of the standard output.
const STATUS_WIDTH: usize = 3;

/// A running program. Dropping it ends the program, so that a task that times out leaves nothing behind.
pub struct Shell {
    /// Gone only while it is dropped.
    input: Option<ChannelWriteHalf<Msg>>,
    messages: UnboundedReceiver<ChannelMsg>,
    is_busy: bool,
    /// A child of its last command still holds its streams, so it can run no other.
    pub is_spent: bool,
    _counted: Arc<()>,
}

impl Drop for Shell {
    fn drop(&mut self) {
        let Some(input) = self.input.take() else { return };
        let is_busy = self.is_busy;
        runtime::handle().spawn(async move {
            if is_busy {
                input.signal(Sig::KILL).await.ok();
            }
            input.close().await.ok();
        });
    }
}

impl Shell {
    /// `counted` is held for as long as the channel is open.
    pub fn on(channel: Channel<Msg>, counted: Arc<()>) -> Self {
        let (mut output, input) = channel.split();
        let (sender, messages) = unbounded_channel();
        // One channel that is not read stalls the whole connection.
        tokio::spawn(async move {
            while let Some(message) = output.wait().await {
                sender.send(message).ok();
            }
        });
        Self { input: Some(input), messages, is_busy: true, is_spent: false, _counted: counted }
    }

    /// Gives the program all its input, and reads until it ends.
    pub async fn run_to_end(&mut self, stdin: &[u8], limit: usize) -> Result<Output, Trouble> {
        // A program need not read its input.
        if let Some(input) = &self.input
            && input.data(stdin).await.is_ok()
        {
            input.eof().await.ok();
        }
        self.read(limit, |_| false, |_| false).await
    }

    /// Has the `/bin/sh` on this channel run one command, and stay open for the next.
    pub async fn run(&mut self, command: &Command) -> Result<Output, Trouble> {
        let marker = new_marker();
        let script = framed_script(command, &marker);
        self.is_busy = true;
        if let Some(input) = &self.input {
            input.data(script.as_bytes()).await?;
        }
        let end = format!("{marker}.");
        let is_complete =
            |output: &Output| output.stdout.ends_with(end.as_bytes()) && output.stderr.ends_with(end.as_bytes());
        let notice = notice_of_end(&marker);
        let has_ended = |output: &Output| after_marker(&output.stderr, &notice).is_some();
        let mut framed = self.read(command.output_limit(), is_complete, has_ended).await?;
        let early_status = take_notice(&mut framed.stderr, &notice);
        if let Some(status) = early_status.filter(|_| self.is_spent) {
            framed.stdout.extend(status.into_iter().chain(end.bytes()));
            framed.stderr.extend(end.bytes());
        }
        unframe(&framed, &marker, &end).ok_or_else(|| {
            Trouble::Said(format!("the host's /bin/sh ended: {}", framed.stderr_text().replace(&marker, "").trim()))
        })
    }

    /// Gives a resident program a message, and reads until it has answered or ended.
    pub async fn exchange(&mut self, message: &[u8]) -> Result<Output, Trouble> {
        // It is not killed when dropped: it clears up when its input ends.
        self.is_busy = false;
        if let Some(input) = &self.input {
            input.data(message).await.ok();
        }
        self.read(LARGEST_OUTPUT, |output| answer_in(output).is_some(), |_| false).await
    }

    /// Reads until `is_complete`, until the channel closes, or until it is silent after the command `has_ended`.
    async fn read(
        &mut self,
        limit: usize,
        is_complete: impl Fn(&Output) -> bool,
        has_ended: impl Fn(&Output) -> bool,
    ) -> Result<Output, Trouble> {
        let mut output = Output { status: -1, stdout: Vec::new(), stderr: Vec::new() };
        let mut has_exited = false;
        while !is_complete(&output) {
            if output.stdout.len().max(output.stderr.len()) > limit {
                return Err(Trouble::Said(too_much_output(limit)));
            }
            let Ok(message) = tokio::time::timeout(SILENCE_AFTER_END, self.messages.recv()).await else {
                self.is_spent = has_exited || has_ended(&output);
                if self.is_spent {
                    break;
                }
                continue;
            };
            match message {
                Some(ChannelMsg::Data { data }) => output.stdout.extend_from_slice(&data),
                Some(ChannelMsg::ExtendedData { data, .. }) => output.stderr.extend_from_slice(&data),
                Some(ChannelMsg::ExitStatus { exit_status }) => {
                    output.status = exit_status as i32;
                    has_exited = true;
                }
                Some(ChannelMsg::ExitSignal { .. }) => has_exited = true,
                Some(ChannelMsg::Failure) => return Err(Trouble::Said("the server refuses to run commands".into())),
                Some(ChannelMsg::Close) | None if has_exited => break,
                Some(ChannelMsg::Close) | None => {
                    return Err(Trouble::Said("the connection was lost while a command ran".into()));
                }
                Some(_) => {}
            }
        }
        self.is_busy = false;
        Ok(output)
    }
}

/// Text that no command prints by chance.
pub fn new_marker() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Both streams start with the marker, and end with the marker and a dot.
fn framed_script(command: &Command, marker: &str) -> String {
    let work = match command.inlined() {
        Some(lines) => format!("{}; s=$?", fed_subshell(&lines, &command.stdin)),
        // Both streams go through `cat`, so that the markers come only when the command and its children have let go.
        None => format!(
            "exec 6>&1; s=$( {{ {{ {{ {} 4>&- 5>&- 6>&-; s=$?; echo $s >&5; printf '{}%{STATUS_WIDTH}d' $s >&2; }} \
             2>&1 >&4 | cat >&2; }} 4>&1 | cat >&6; }} 5>&1 )",
            fed_subshell(&command.line(), &command.stdin),
            notice_of_end(marker)
        ),
    };
    format!(
        "printf {marker}; printf {marker} >&2; {work}\n\
         printf '%{STATUS_WIDTH}d{marker}.' \"$s\"; printf {marker}. >&2\n"
    )
}

/// Stands with the exit status in the error stream, as soon as the command itself has ended.
fn notice_of_end(marker: &str) -> String {
    format!("{marker}=")
}

/// Removes the notice, and gives its status.
fn take_notice(stderr: &mut Vec<u8>, notice: &str) -> Option<Vec<u8>> {
    let rest = after_marker(stderr, notice).filter(|rest| rest.len() >= STATUS_WIDTH)?;
    let at = stderr.len() - rest.len();
    Some(stderr.drain(at - notice.len()..at + STATUS_WIDTH).skip(notice.len()).collect())
}

fn fed_subshell(lines: &str, stdin: &[u8]) -> String {
    if stdin.is_empty() {
        return format!("( {lines} ) </dev/null");
    }
    let mut escaped = String::new();
    for byte in stdin {
        if byte.is_ascii_alphanumeric() {
            escaped.push(char::from(*byte));
        } else {
            escaped.push_str(&format!("\\{byte:03o}"));
        }
    }
    format!("printf '{escaped}' | ( {lines} )")
}

/// What comes before the first marker is the login's own chatter.
fn unframe(framed: &Output, marker: &str, end: &str) -> Option<Output> {
    let stdout = after_marker(framed.stdout.strip_suffix(end.as_bytes())?, marker)?;
    let stderr = after_marker(framed.stderr.strip_suffix(end.as_bytes())?, marker)?;
    let (stdout, status) = stdout.split_last_chunk::<STATUS_WIDTH>()?;
    let status = str::from_utf8(status).ok()?.trim().parse().ok()?;
    Some(Output { status, stdout: stdout.to_vec(), stderr: stderr.to_vec() })
}
