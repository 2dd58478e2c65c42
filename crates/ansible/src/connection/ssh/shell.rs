//! Commands over a session: in a shell that stays open, or each in a channel of its own.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rackwright_core::runtime;
use russh::client::Msg;
use russh::{ChannelMsg, ChannelWriteHalf, Sig};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::session::{Session, Trouble};
use crate::connection::{Command, Output, too_much_output};

/// Input up to this size travels inside the shell's own script. More gets a channel of its own.
const LARGEST_INLINE_INPUT: usize = 32 * 1024;
/// By default, sshd refuses an eleventh open channel.
const MOST_COMMANDS_AT_ONCE: usize = 8;
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(100);
/// In a row, while no channel of ours is open.
const MOST_REFUSALS: usize = 10;

/// The channels of one session.
pub struct Channels {
    idle_shells: Mutex<Vec<Shell>>,
    turns: Semaphore,
    /// Each open channel holds a copy.
    counter: Arc<()>,
}

impl Default for Channels {
    fn default() -> Self {
        Self { idle_shells: Mutex::default(), turns: Semaphore::new(MOST_COMMANDS_AT_ONCE), counter: Arc::default() }
    }
}

/// A running program. Dropping it ends the program, so that a task that times out leaves nothing behind.
struct Shell {
    input: Option<ChannelWriteHalf<Msg>>,
    messages: UnboundedReceiver<ChannelMsg>,
    is_busy: bool,
    _counted: Arc<()>,
}

impl Drop for Shell {
    fn drop(&mut self) {
        let (input, is_busy) = (self.input.take(), self.is_busy);
        runtime::handle().spawn(async move {
            let input = input?;
            if is_busy {
                input.signal(Sig::KILL).await.ok();
            }
            input.close().await.ok()
        });
    }
}

impl Shell {
    async fn start(session: &Session, line: &str) -> Result<Self, Trouble> {
        let Channels { idle_shells, counter, .. } = &session.channels;
        let mut refusals = 0;
        // sshd's limit may be lower than ours, and it counts a channel for a moment after its end.
        let channel = loop {
            match session.handle.channel_open_session().await {
                Err(russh::Error::ChannelOpenFailure(_)) if refusals < MOST_REFUSALS => {
                    idle_shells.lock().pop();
                    refusals = if Arc::strong_count(counter) > 1 { 0 } else { refusals + 1 };
                    tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
                }
                opened => break opened?,
            }
        };
        channel.exec(true, line).await?;
        let ((mut output, input), (sender, messages)) = (channel.split(), unbounded_channel());
        // One channel that is not read stalls the whole connection.
        tokio::spawn(async move {
            while let Some(message) = output.wait().await {
                sender.send(message).ok();
            }
        });
        Ok(Self { input: Some(input), messages, is_busy: true, _counted: counter.clone() })
    }

    async fn send(&self, bytes: &[u8], is_last: bool) -> Result<(), russh::Error> {
        let Some(input) = &self.input else { return Ok(()) };
        input.data(bytes).await?;
        if is_last { input.eof().await } else { Ok(()) }
    }

    /// Reads until `is_complete`, or until the channel closes.
    async fn read(&mut self, limit: usize, is_complete: impl Fn(&Output) -> bool) -> Result<Output, Trouble> {
        let (mut output, mut has_exited) = (Output { status: -1, stdout: Vec::new(), stderr: Vec::new() }, false);
        while !is_complete(&output) {
            if output.stdout.len().max(output.stderr.len()) > limit {
                return Err(Trouble::Said(too_much_output(limit)));
            }
            match self.messages.recv().await {
                Some(ChannelMsg::Data { data }) => output.stdout.extend_from_slice(&data),
                Some(ChannelMsg::ExtendedData { data, .. }) => output.stderr.extend_from_slice(&data),
                Some(ChannelMsg::ExitStatus { exit_status }) => {
                    (output.status, has_exited) = (exit_status as i32, true)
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

    async fn run(&mut self, command: &Command) -> Result<Output, Trouble> {
        let marker = uuid::Uuid::new_v4().simple().to_string();
        let input: String = command
            .stdin
            .iter()
            .map(
                |byte| {
                    if byte.is_ascii_alphanumeric() { char::from(*byte).to_string() } else { format!("\\{byte:03o}") }
                },
            )
            .collect();
        let fed = |lines: &str| match input.as_str() {
            "" => format!("( {lines} ) </dev/null"),
            input => format!("printf '{input}' | ( {lines} )"),
        };
        let work = match command.inlined() {
            Some(lines) => format!("{}; s=$?", fed(&lines)),
            // Both streams go through `cat`, so that the markers come only when the command and its children have let go.
            None => format!(
                "exec 6>&1; s=$( {{ {{ {{ {} 4>&- 5>&- 6>&-; echo $? >&5; }} 2>&1 >&4 | cat >&2; }} 4>&1 | cat >&6; }} 5>&1 )",
                fed(&command.line())
            ),
        };
        let script = format!(
            "printf {marker}; printf {marker} >&2; {work}\nprintf '%3d{marker}.' \"$s\"; printf {marker}. >&2\n"
        );
        self.is_busy = true;
        self.send(script.as_bytes(), false).await?;
        let end = format!("{marker}.");
        let output = self
            .read(command.output_limit(), |output| {
                output.stdout.ends_with(end.as_bytes()) && output.stderr.ends_with(end.as_bytes())
            })
            .await?;
        // What comes before the first marker is the login's own chatter.
        let between = |bytes: &[u8]| Some(after_marker(bytes.strip_suffix(end.as_bytes())?, &marker)?.to_vec());
        let parts = between(&output.stdout).zip(between(&output.stderr)).and_then(|(mut stdout, stderr)| {
            let status = str::from_utf8(&stdout.split_off(stdout.len().checked_sub(3)?)).ok()?.trim().parse().ok()?;
            Some(Output { status, stdout, stderr })
        });
        parts.ok_or_else(|| {
            Trouble::Said(format!("the host's /bin/sh ended: {}", output.stderr_text().replace(&marker, "").trim()))
        })
    }
}

fn after_marker<'a>(bytes: &'a [u8], marker: &str) -> Option<&'a [u8]> {
    bytes.windows(marker.len()).position(|window| window == marker.as_bytes()).map(|at| &bytes[at + marker.len()..])
}

impl Session {
    pub async fn run(&self, command: &Command) -> Result<Output, Trouble> {
        if command.stdin.len() > LARGEST_INLINE_INPUT {
            // The command is read from the input too, so that it is in no process list.
            let marker = uuid::Uuid::new_v4().simple().to_string();
            let line = format!("printf {marker}; {}", command.line());
            let starter = format!("/bin/sh -c 'eval \"$(dd bs=1 count={} 2>/dev/null)\"'", line.len());
            let output =
                self.run_apart(&starter, &[line.as_bytes(), &command.stdin].concat(), command.output_limit()).await?;
            return Ok(Output {
                stdout: after_marker(&output.stdout, &marker).unwrap_or(&output.stdout).to_vec(),
                ..output
            });
        }
        let _turn = self.channels.turns.acquire().await;
        // Taken out while it works: if the wait is cut short, the shell is dropped with it.
        let idle = self.channels.idle_shells.lock().pop();
        let mut shell = match idle {
            Some(shell) => shell,
            None => Shell::start(self, "/bin/sh").await?,
        };
        let output = shell.run(command).await?;
        self.channels.idle_shells.lock().push(shell);
        Ok(output)
    }

    pub async fn run_apart(&self, line: &str, stdin: &[u8], limit: usize) -> Result<Output, Trouble> {
        let _turn = self.channels.turns.acquire().await;
        let mut program = Shell::start(self, line).await?;
        // A program need not read its input.
        program.send(stdin, true).await.ok();
        program.read(limit, |_| false).await
    }
}
