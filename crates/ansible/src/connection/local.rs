//! The machine that runs the playbook.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::runtime;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Child;

use super::command::{Command, Output, too_much_output};
use super::resident::{Reply, Resident};
use super::{Connection, Error, local_resident};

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

    fn reaches(&self, host: &str, port: u16, timeout: Duration) -> Result<bool, Error> {
        let connected = runtime::wait(async { tokio::time::timeout(timeout, TcpStream::connect((host, port))).await })?;
        Ok(matches!(connected, Ok(Ok(_))))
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

/// Feeds the child and reads both its streams at once, then waits for its end.
async fn communicate(mut child: Child, command: &Command) -> std::io::Result<std::process::Output> {
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program need not read its input, so a broken pipe is no fault.
            stdin.write_all(&command.stdin).await.ok();
        }
        Ok(())
    };
    let stdout = read_up_to(child.stdout.take(), command.output_limit());
    let stderr = read_up_to(child.stderr.take(), command.output_limit());
    let (stdout, stderr, ()) = tokio::try_join!(stdout, stderr, feed)?;
    Ok(std::process::Output { status: child.wait().await?, stdout, stderr })
}

async fn read_up_to(stream: Option<impl AsyncRead + Unpin>, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream
        && stream.take(limit as u64 + 1).read_to_end(&mut bytes).await? > limit
    {
        return Err(std::io::Error::other(too_much_output(limit)));
    }
    Ok(bytes)
}
