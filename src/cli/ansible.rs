//! A real `ansible-playbook` as a served job: it gets its variables as data, and its output loses their secrets.

use std::io::Write;
use std::process::Stdio;

use clap::Args;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rackwright_core::value::{Value, json};
use rackwright_core::{Environment, runtime};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Result, Stopped, exit, inputs, job};
use crate::report::{self, Summary};

#[derive(Args)]
#[group(id = "ansible")]
pub struct Flags {
    playbook: String,
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub job: job::Flags,
}

pub fn ansible(flags: &Flags, summary: &Summary) -> Result {
    runtime::stop_on_signals()?;
    inputs::remember_secrets_of(&Environment::of_process());
    // Ansible resolves links, so the file needs a name. This folder is in memory.
    let mut variables = tempfile::NamedTempFile::new_in("/dev/shm")?;
    variables.write_all(untemplated(&flags.job.variables()?.into()).as_bytes())?;
    let (output, into_output) = std::io::pipe()?;
    let io = runtime::handle();
    let _inside = io.enter();
    let mut child = tokio::process::Command::new("ansible-playbook")
        .arg(format!("--extra-vars=@{}", variables.path().display()))
        .args(flags.dry_run.then_some("--check"))
        .args(["--", &flags.playbook])
        .env("PYTHONUNBUFFERED", "1")
        .stdin(Stdio::null())
        .stdout(into_output.try_clone()?)
        .stderr(into_output)
        .process_group(0)
        .spawn()
        .map_err(|error| Stopped::because(format!("cannot run ansible-playbook: {error}")))?;
    let group = child.id().map(|id| Pid::from_raw(id.cast_signed()));
    let (mut lines, mut task, mut cause) = (
        BufReader::new(tokio::net::unix::pipe::Receiver::from_owned_fd(output.into())?).split(b'\n'),
        String::new(),
        None,
    );
    let mut variables = Some(variables);
    while let Ok(Ok(Some(line))) = runtime::wait(lines.next_segment()) {
        let line = String::from_utf8_lossy(&line).into_owned();
        match anstream::adapter::strip_str(&line).to_string() {
            // It has read them by now, and so not even a kill can leave them behind.
            plain if plain.starts_with("PLAY [") => drop(variables.take()),
            plain if plain.starts_with("TASK [") => task = plain.trim_end_matches(['*', ' ']).to_owned(),
            plain if ["fatal: ", "failed: ", "[ERROR]: ", "ERROR! "].iter().any(|start| plain.starts_with(start)) => {
                cause = Some(format!("{task} {plain}"))
            }
            _ => {}
        }
        report::emit(json!({"event": "output"}), Some(&line));
    }
    // Its workers have sessions of their own, and it passes the signal on to them.
    group.filter(|_| runtime::is_stopping()).map(|group| killpg(group, Signal::SIGTERM));
    let status = runtime::handle().block_on(child.wait())?;
    cause.inspect(|cause| summary.fail(cause));
    Ok(if runtime::is_stopping() {
        exit::INTERRUPTED
    } else {
        status.code().and_then(|code| code.try_into().ok()).unwrap_or(exit::ERROR)
    })
}

/// YAML in which each text is tagged, so that Ansible does not template it.
fn untemplated(value: &Value) -> String {
    let text = |text: &str| {
        text.chars()
            .map(|c| if c.is_ascii_alphanumeric() { c.to_string() } else { format!("\\U{:08x}", u32::from(c)) })
            .collect::<String>()
    };
    match value {
        Value::Text(own) => format!("!unsafe \"{}\"", text(own)),
        Value::List(items) => format!("[{}]", items.iter().map(untemplated).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => format!(
            "{{{}}}",
            map.iter()
                .map(|(key, item)| format!("? \"{}\" : {}", text(&key.to_string()), untemplated(item)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        other => json::Style::default().write(other),
    }
}
