//! Commands over a session: in a shell that stays open, or each in a channel of its own.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use russh::client::Handle;
use tokio::sync::Semaphore;

use super::known_hosts::HostKeyCheck;
use super::shell::{Shell, new_marker};
use super::trouble::Trouble;
use crate::connection::command::{Command, Output, after_marker};
use crate::connection::resident::{Idle, Reply, Resident};

/// Input up to this size travels inside the shell's own script. More gets a channel of its own.
const LARGEST_INLINE_INPUT: usize = 32 * 1024;
/// By default, sshd refuses an eleventh open channel.
const MOST_COMMANDS_AT_ONCE: usize = 8;
const MOST_IDLE_RESIDENTS: usize = 5;
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(100);
/// In a row, while no channel of ours is open.
const MOST_REFUSALS: usize = 10;

/// The channels of one session.
pub struct Channels {
    idle_shells: Mutex<Vec<Shell>>,
    idle_residents: Idle<Shell>,
    turns: Semaphore,
    /// Each open channel holds a copy.
    counter: Arc<()>,
}

impl Default for Channels {
    fn default() -> Self {
        Self {
            idle_shells: Mutex::default(),
            idle_residents: Idle::default(),
            turns: Semaphore::new(MOST_COMMANDS_AT_ONCE),
            counter: Arc::default(),
        }
    }
}

impl Channels {
    pub async fn run(&self, handle: &Handle<HostKeyCheck>, command: &Command) -> Result<Output, Trouble> {
        if command.stdin.len() > LARGEST_INLINE_INPUT {
            return self.run_with_large_input(handle, command).await;
        }
        let _turn = self.turns.acquire().await;
        // Taken out while it works: if the wait is cut short, the shell is dropped with it.
        let idle = self.idle_shells.lock().pop();
        let mut shell = match idle {
            Some(shell) => shell,
            None => self.start(handle, "/bin/sh").await?,
        };
        let output = shell.run(command).await?;
        if !shell.is_spent {
            self.idle_shells.lock().push(shell);
        }
        Ok(output)
    }

    /// The command is read from the input too, so that it is in no process list.
    async fn run_with_large_input(&self, handle: &Handle<HostKeyCheck>, command: &Command) -> Result<Output, Trouble> {
        let marker = new_marker();
        let line = format!("printf {marker}; {}", command.line());
        let stdin = [line.as_bytes(), &command.stdin].concat();
        let output = self.run_apart(handle, &starter_of(&line), &stdin, command.output_limit()).await?;
        let stdout = after_marker(&output.stdout, &marker).unwrap_or(&output.stdout).to_vec();
        Ok(Output { stdout, ..output })
    }

    pub async fn ask(
        &self,
        handle: &Handle<HostKeyCheck>,
        resident: &Resident,
        message: &[u8],
    ) -> Result<Reply, Trouble> {
        let _turn = self.turns.acquire().await;
        let (mut program, input, was_new) = match self.idle_residents.take(&resident.key) {
            Some(program) => (program, message.to_vec(), false),
            None => {
                let line = resident.start.line();
                let input = [line.as_bytes(), &resident.start.stdin, message].concat();
                (self.start(handle, &starter_of(&line)).await?, input, true)
            }
        };
        let reply = Reply::of(program.exchange(&input).await?, was_new);
        if matches!(reply, Reply::Answer(_)) {
            self.idle_residents.keep(&resident.key, program, MOST_IDLE_RESIDENTS);
        }
        Ok(reply)
    }

    pub async fn run_apart(
        &self,
        handle: &Handle<HostKeyCheck>,
        line: &str,
        stdin: &[u8],
        limit: usize,
    ) -> Result<Output, Trouble> {
        let _turn = self.turns.acquire().await;
        let mut shell = self.start(handle, line).await?;
        shell.run_to_end(stdin, limit).await
    }

    async fn start(&self, handle: &Handle<HostKeyCheck>, line: &str) -> Result<Shell, Trouble> {
        let mut refusals = 0;
        // sshd's limit may be lower than ours, and it counts a channel for a moment after its end.
        let channel = loop {
            match handle.channel_open_session().await {
                Err(russh::Error::ChannelOpenFailure(_)) if refusals < MOST_REFUSALS => {
                    if self.idle_shells.lock().pop().is_none() {
                        self.idle_residents.end_one();
                    }
                    let is_any_open = Arc::strong_count(&self.counter) > 1;
                    refusals = if is_any_open { 0 } else { refusals + 1 };
                    tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
                }
                opened => break opened?,
            }
        };
        channel.exec(true, line).await?;
        Ok(Shell::on(channel, self.counter.clone()))
    }
}

/// What the login shell runs so that `/bin/sh` takes `line` from the start of the input.
fn starter_of(line: &str) -> String {
    format!("/bin/sh -c 'eval \"$(dd bs=1 count={} 2>/dev/null)\"'", line.len())
}
