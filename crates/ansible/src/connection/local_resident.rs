//! A [`Resident`] on the machine that runs the playbook.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::context::RunContext;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use super::command::{LARGEST_OUTPUT, Output, too_much_output};
use super::resident::{Idle, Reply, Resident, answer_in};

const MOST_IDLE: usize = 16;
const TIME_TO_END: Duration = Duration::from_secs(2);

/// A process that leads a group, and ends when its input does. Dropping it waits for that, or else kills the group.
pub struct Attached(pub Child);

impl Drop for Attached {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let started = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) && started.elapsed() < TIME_TO_END {
            std::thread::sleep(Duration::from_millis(1));
        }
        if let Some(group) = self.0.id().and_then(|id| i32::try_from(id).ok()) {
            killpg(Pid::from_raw(group), Signal::SIGKILL).ok();
        }
    }
}

pub async fn ask(resident: &Resident, directory: &Path, message: &[u8]) -> io::Result<Reply> {
    let idle = RunContext::current().kept::<Idle<Attached>>();
    let key = format!("{} {}", directory.display(), resident.key);
    let (mut program, input, was_new) = match idle.take(&key) {
        Some(program) => (program, message.to_vec(), false),
        None => (start(&resident.start.argv, directory)?, [&resident.start.stdin, message].concat(), true),
    };
    let reply = Reply::of(exchange(&mut program.0, &input).await?, was_new);
    if matches!(reply, Reply::Answer(_)) {
        idle.keep(&key, program, MOST_IDLE);
    }
    Ok(reply)
}

fn start(argv: &[String], directory: &Path) -> io::Result<Attached> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut process = tokio::process::Command::new(program);
    process.args(arguments).current_dir(directory).process_group(0);
    process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(Attached(process.spawn()?))
}

/// Reads until the answer is whole, or the program has ended.
async fn exchange(child: &mut Child, mut input: &[u8]) -> io::Result<Output> {
    let (Some(stdin), Some(stdout), Some(stderr)) = (&mut child.stdin, &mut child.stdout, &mut child.stderr) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let mut output = Output { status: -1, stdout: Vec::new(), stderr: Vec::new() };
    let (mut is_stdout_open, mut is_stderr_open) = (true, true);
    while is_stdout_open || is_stderr_open {
        tokio::select! {
            written = stdin.write(input), if !input.is_empty() => input = &input[written.unwrap_or(input.len())..],
            read = stdout.read_buf(&mut output.stdout), if is_stdout_open => is_stdout_open = read? > 0,
            read = stderr.read_buf(&mut output.stderr), if is_stderr_open => is_stderr_open = read? > 0,
        }
        if answer_in(&output).is_some() {
            return Ok(output);
        }
        if output.stdout.len().max(output.stderr.len()) > LARGEST_OUTPUT {
            return Err(io::Error::other(too_much_output(LARGEST_OUTPUT)));
        }
    }
    output.status = child.wait().await?.code().unwrap_or(-1);
    Ok(output)
}
