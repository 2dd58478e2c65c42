//! A real `ansible-playbook` as a served job: it gets its variables as data, and its output loses their secrets.

use std::io::{PipeWriter, Write};
use std::path::Path;
use std::process::Stdio;

use clap::Args;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::value::{Map, Value, json, secret};
use rackwright_core::{Environment, runtime};
use rackwright_osac::contract;
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

use super::stopped::{Result, Stopped};
use super::{exit, inputs, job};
use crate::report::{self, Summary};

/// How Ansible starts a line that tells of a failure.
const FAILURE_MARKS: [&str; 4] = ["fatal: ", "failed: ", "[ERROR]: ", "ERROR! "];

#[derive(Args)]
#[group(id = "ansible")]
pub struct Flags {
    playbook: String,
    #[arg(long)]
    dry_run: bool,
    /// A flag for ansible-playbook.
    #[arg(long, allow_hyphen_values = true)]
    pass: Vec<String>,
    #[command(flatten)]
    pub job: job::Flags,
}

pub fn ansible(flags: &Flags, summary: &Summary) -> Result {
    runtime::stop_on_signals()?;
    inputs::remember_secrets_of(&Environment::of_process());
    let given = flags.job.variables()?;
    contract::note_launch(&given);
    // Ansible resolves links, so the file needs a name. This folder is in memory.
    let mut variables = NamedTempFile::new_in("/dev/shm")?;
    variables.write_all(untemplated(&given.into()).as_bytes())?;
    let (output, into_output) = std::io::pipe()?;
    let io = runtime::handle();
    let _inside = io.enter();
    let mut child = start(flags, variables.path(), into_output)?;
    // Open until the child has ended, so that its last words do not meet a broken pipe.
    let mut output = Receiver::from_owned_fd(output.into())?;
    let mut variables = Some(variables);
    let Heard { cause, artifacts } = relay(&mut output, &mut variables);
    summary.add_artifacts(artifacts);
    if runtime::is_stopping()
        && let Some(id) = child.id()
    {
        // Its workers have sessions of their own, and it passes the signal on to them.
        killpg(Pid::from_raw(id.cast_signed()), Signal::SIGTERM).ok();
    }
    let status = io.block_on(child.wait())?;
    if let Some(cause) = cause {
        summary.fail(&cause, false);
    }
    if runtime::is_stopping() {
        return Ok(exit::INTERRUPTED);
    }
    Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(exit::ERROR))
}

fn start(flags: &Flags, variables: &Path, output: PipeWriter) -> Result<Child> {
    let mut command = Command::new("ansible-playbook");
    command.arg(format!("--extra-vars=@{}", variables.display()));
    if flags.dry_run {
        command.arg("--check");
    }
    command
        .args(&flags.pass)
        .args(["--", &flags.playbook])
        .env("PYTHONUNBUFFERED", "1")
        // So that its last line has what `set_stats` recorded, as JSON.
        .env("ANSIBLE_STDOUT_CALLBACK", "default")
        .env("ANSIBLE_CALLBACK_RESULT_FORMAT", "json")
        .env("ANSIBLE_SHOW_CUSTOM_STATS", "true")
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output)
        .process_group(0)
        .spawn()
        .map_err(|error| Stopped::because(format!("cannot run ansible-playbook: {error}")))
}

#[derive(Default)]
struct Heard {
    /// The last failure, with its task.
    cause: Option<String>,
    artifacts: Map,
}

/// Passes on each line until the output ends or the run is stopped.
fn relay(output: &mut Receiver, variables: &mut Option<NamedTempFile>) -> Heard {
    let mut lines = BufReader::new(output).split(b'\n');
    let mut task = String::new();
    let mut heard = Heard::default();
    let mut is_at_the_stats = false;
    while let Ok(Ok(Some(line))) = runtime::wait(lines.next_segment()) {
        let line = String::from_utf8_lossy(&line);
        let plain = anstream::adapter::strip_str(&line).to_string();
        if plain.starts_with("PLAY [") {
            // It has read them by now, and so not even a kill can leave them behind.
            *variables = None;
        } else if plain.starts_with("TASK [") {
            task = plain.trim_end_matches(['*', ' ']).to_owned();
        } else if FAILURE_MARKS.iter().any(|mark| plain.starts_with(mark)) {
            heard.cause = Some(format!("{task} {plain}"));
        } else if plain.starts_with("CUSTOM STATS:") {
            is_at_the_stats = true;
        } else if is_at_the_stats && let Some(stats) = plain.trim_start().strip_prefix("RUN: ") {
            let stats = secret::mark_by_name("", &json::parse(stats).unwrap_or_default());
            heard.artifacts = stats.as_map().cloned().unwrap_or_default();
            report::emit(json!({"event": "output"}), Some(&format!("\tRUN: {}", secret::hide(&stats).to_json())));
            continue;
        }
        report::emit(json!({"event": "output"}), Some(&line));
    }
    heard
}

/// YAML in which each text is tagged, so that Ansible does not template it.
fn untemplated(value: &Value) -> String {
    match value {
        Value::Text(text) => format!("!unsafe {}", quoted(text)),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(untemplated).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Map(map) => {
            let entry =
                |(key, item): (&Value, &Value)| format!("? {} : {}", quoted(&key.to_string()), untemplated(item));
            let entries: Vec<_> = map.iter().map(entry).collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => json::Style::default().write(other),
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| if c.is_ascii_alphanumeric() { c.to_string() } else { format!("\\U{:08x}", u32::from(c)) };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
