//! The machine that runs the playbook.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::runtime;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Child;

use super::command::{Command, Output, SILENCE_AFTER_END, too_much_output};
use super::resident::{Reply, Resident};
use super::{Connection, Error, Knock, local_resident};

#[derive(Default)]
pub struct Local {
    /// Where commands start. Ansible uses the playbook's folder.
    pub directory: Option<PathBuf>,
}

impl Local {
    fn start_directory(&self) -> PathBuf {
        self.directory.clone().filter(|directory| directory.is_dir()).unwrap_or(".".into())
    }
}

impl Connection for Local {
    fn ask(&self, resident: &Resident, message: &[u8]) -> Result<Reply, Error> {
        let reply = runtime::wait(local_resident::ask(resident, &self.start_directory(), message))?;
        reply.map_err(|error| Error::Failed(error.to_string()))
    }

    fn reaches(&self, knock: &Knock<'_>) -> Result<bool, Error> {
        Ok(runtime::wait(async {
            match tokio::time::timeout(knock.timeout, TcpStream::connect((knock.host, knock.port))).await {
                Ok(Ok(stream)) => knock.is_answered_on(stream).await,
                _ => false,
            }
        })?)
    }

    fn is_local(&self) -> bool {
        true
    }

    fn run(&self, command: &Command) -> Result<Output, Error> {
        let (program, arguments) =
            command.argv.split_first().ok_or_else(|| Error::Failed("no command given".into()))?;
        let mut process = tokio::process::Command::new(program);
        process.args(arguments).envs(command.environment.iter().cloned()).process_group(0);
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        process.current_dir(self.start_directory().join(command.directory.as_deref().unwrap_or(".")));
        let mut group = None;
        let finished = runtime::wait(async {
            let child = process.spawn()?;
            group = child.id().and_then(|id| i32::try_from(id).ok());
            communicate(child, command).await
        });
        let has_ended = matches!(finished, Ok(Ok(_)));
        if !has_ended && let Some(group) = group {
            killpg(Pid::from_raw(group), Signal::SIGKILL).ok();
        }
        let output = finished?.map_err(|error| Error::Failed(format!("cannot run {program}: {error}")))?;
        let status = output.status.code().or(output.status.signal().map(|signal| -signal)).unwrap_or(-1);
        Ok(Output { status, stdout: output.stdout, stderr: output.stderr })
    }
}

/// Feeds the child and reads both its streams at once, until it has ended and they are closed or silent.
async fn communicate(mut child: Child, command: &Command) -> std::io::Result<std::process::Output> {
    let input = child.stdin.take();
    let feed = async {
        if let Some(mut input) = input {
            // A program need not read its input, so a broken pipe is no fault.
            input.write_all(&command.stdin).await.ok();
        }
        std::future::pending::<()>().await;
    };
    tokio::pin!(feed);
    let mut stdout = Stream { pipe: child.stdout.take(), bytes: Vec::new() };
    let mut stderr = Stream { pipe: child.stderr.take(), bytes: Vec::new() };
    while stdout.pipe.is_some() || stderr.pipe.is_some() {
        tokio::select! {
            biased;
            () = &mut feed => {}
            read = stdout.read_more(command.output_limit()) => read?,
            read = stderr.read_more(command.output_limit()) => read?,
            () = tokio::time::sleep(SILENCE_AFTER_END) => if child.try_wait()?.is_some() {
                break;
            },
        }
    }
    let status = tokio::select! {
        status = child.wait() => status?,
        () = &mut feed => child.wait().await?,
    };
    Ok(std::process::Output { status, stdout: stdout.bytes, stderr: stderr.bytes })
}

struct Stream<Pipe> {
    /// Gone once it is closed.
    pipe: Option<Pipe>,
    bytes: Vec<u8>,
}

impl<Pipe: AsyncRead + Unpin> Stream<Pipe> {
    /// On a closed stream, this never ends.
    async fn read_more(&mut self, limit: usize) -> std::io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return std::future::pending().await };
        self.bytes.reserve(8192);
        if pipe.read_buf(&mut self.bytes).await? == 0 {
            self.pipe = None;
        }
        if self.bytes.len() > limit { Err(std::io::Error::other(too_much_output(limit))) } else { Ok(()) }
    }
}
