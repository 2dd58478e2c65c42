//! The file on the host that says whether a job has ended, and how.

use jiff::civil::DateTime;
use rackwright_core::value::python::split_lines;
use rackwright_core::value::{Map, MapExt, Value, json, map, secret};

use crate::connection::Command;
use crate::modules::host::delta_text;
use crate::modules::{ModuleCall, Result, TargetHost};

/// The message in the record of a job that was killed at its time limit.
pub const TIMED_OUT: &str = "Timeout exceeded";

const NOT_FOUND: i32 = 3;

#[derive(Clone)]
pub struct Record {
    pub id: String,
    pub path: String,
}

pub fn new_id() -> String {
    format!("j{}.{}", rand::random_range(0..1_000_000_000_000_u64), std::process::id())
}

/// As the user has set it, perhaps with a `~`.
pub fn folder(call: &ModuleCall<'_>) -> Result<String> {
    let of_run = || Value::from(call.templar.surroundings.settings.get("ASYNC_DIR"));
    Ok(call.templar.variable("ansible_async_dir")?.unwrap_or_else(of_run).to_string())
}

impl Record {
    pub fn of(call: &ModuleCall<'_>, id: &str) -> Result<Self> {
        const EXPAND: &str = r#"case $1 in "~" | "~/"*) printf %s "$HOME${1#"~"}";; *) printf %s "$1";; esac"#;
        // Without the task's `environment`, whose HOME the task that asks for the status need not share.
        let host = TargetHost { environment: Vec::new(), ..call.host.clone() };
        let folder = host.script(Command::script(EXPAND, &[&folder(call)?]))?.stdout_text();
        Ok(Self { id: id.to_owned(), path: format!("{}/{id}", folder.trim_end_matches('/')) })
    }

    /// The result of the task that has started the job.
    pub fn started(&self) -> Map {
        map! {
            "changed" => true,
            "started" => true,
            "finished" => false,
            "ansible_job_id" => &self.id,
            "results_file" => &self.path,
        }
    }

    /// A module's result as `async_status` gives it.
    pub fn status_from(&self, result: Map) -> Map {
        let mut status = self.started();
        status.extend(map! {
            "changed" => false,
            "finished" => !result.contains_key("started"),
            "stdout" => "",
            "stderr" => "",
        });
        status.extend(result);
        for name in ["stdout", "stderr"] {
            let text = Value::from(status.get(name));
            let lines = secret::derive(split_lines(&text.to_string(), false).into(), [&text]);
            status.entry(format!("{name}_lines").into()).or_insert(lines);
        }
        status
    }

    pub fn write_running(&self, host: &TargetHost<'_>) -> Result<()> {
        self.write(host, map! { "started" => true, "finished" => false, "ansible_job_id" => &self.id })
    }

    pub fn write(&self, host: &TargetHost<'_>, content: Map) -> Result<()> {
        const WRITE: &str = r#"set -e; mkdir -p -- "${1%/*}"; umask 077; cat > "$1.new"; mv -f -- "$1.new" "$1""#;
        let stdin = json::Style::default().write(&content.into()).into();
        host.script(Command { stdin, ..Command::script(WRITE, &[&self.path]) }).map(drop)
    }

    /// `None` if there is no such job.
    pub fn read(&self, host: &TargetHost<'_>) -> Result<Option<Map>> {
        const READ: &str = r#"[ -f "$1" ] || exit 3; exec cat -- "$1""#;
        let output = host.run(Command { prints_file: true, ..Command::script(READ, &[&self.path]) })?;
        match output.status {
            0 => {}
            NOT_FOUND => return Ok(None),
            _ => return Err(output.stderr_text().trim().into()),
        }
        let content = json::parse(&output.stdout_text()).map(|content| secret::mark_by_name("", &content));
        match content.as_ref().map(Value::as_map) {
            Ok(Some(result)) => Ok(Some(self.status_from(with_delta(result.clone())))),
            _ => Err(format!("Could not parse job output in {}", self.path).into()),
        }
    }

    pub fn erase(&self, host: &TargetHost<'_>) -> Result<()> {
        host.script(Command::script(r#"exec rm -f -- "$1""#, &[&self.path])).map(drop)
    }
}

/// A shell tells when a command started and ended, and leaves the subtraction to us.
fn with_delta(mut result: Map) -> Map {
    let time = |name: &str| result.get(name)?.as_str()?.parse::<DateTime>().ok();
    if let (Some(start), Some(end)) = (time("start"), time("end")) {
        result.set("delta", delta_text(end.duration_since(start)));
    }
    result
}
