//! What decides whether an authored command can start, and whether it should.

use std::path::Path;

use rackwright_core::value::{Map, Value, map};

use super::filesystem::Filesystem;
use crate::connection::Command;
use crate::modules::command_outcome::without_output;
use crate::modules::{Failure, Mode, ModuleCall, Result};

/// The result of a command that did not start.
pub fn not_started(more: Map) -> Map {
    let mut result = without_output(map! { "start" => Value::Null, "end" => Value::Null, "delta" => Value::Null });
    result.extend(more);
    result
}

/// Expands `chdir`, and fails if it cannot be entered. In a plan, an earlier step may yet make it.
pub fn working_directory(call: &ModuleCall<'_>, chdir: Option<&str>, shown: &Value) -> Result<Option<String>> {
    let Some(chdir) = chdir.filter(|chdir| !chdir.is_empty()) else { return Ok(None) };
    let folder = Filesystem::new(call).expand(chdir)?;
    if call.mode != Mode::Plan && call.host.run(Command::script(r#"cd -- "$1""#, &[&folder]))?.status != 0 {
        let result = not_started(map! { "rc" => Value::Null, "cmd" => shown, "changed" => false });
        return Err(Failure::with("Unable to change directory before execution.", result));
    }
    Ok(Some(folder))
}

/// The result of not running, if `creates` or `removes` says that the work is done.
pub fn already_done(
    call: &ModuleCall<'_>,
    directory: &Option<String>,
    creates: &Option<String>,
    removes: &Option<String>,
) -> Result<Option<Map>> {
    let filesystem = Filesystem::new(call);
    for (pattern, done_if_found, verb) in [(creates, true, "exists"), (removes, false, "does not exist")] {
        let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_empty()) else { continue };
        let pattern = filesystem.expand(pattern)?;
        if any_file_matches(call, directory.as_deref().unwrap_or_default(), &pattern)? == done_if_found {
            let said = format!("skipped, since {pattern} {verb}");
            let did = if call.mode == Mode::Check { "Would" } else { "Did" };
            return Ok(Some(not_started(map! {
                "rc" => 0,
                "stdout" => &said,
                "stdout_lines" => vec![&said],
                "msg" => format!("{did} not run command since '{pattern}' {verb}"),
            })));
        }
    }
    Ok(None)
}

fn any_file_matches(call: &ModuleCall<'_>, directory: &str, pattern: &str) -> Result<bool> {
    const ANY_MATCH: &str = r#"case $1 in /*) ;; *) cd -- "${2:-.}" || exit 1;; esac
IFS=; for f in $1; do if [ -e "$f" ] || [ -L "$f" ]; then exit 0; fi; done; exit 1"#;
    if let Some(planned) = Filesystem::new(call).planned(&Path::new(directory).join(pattern).to_string_lossy()) {
        return Ok(planned.is_some());
    }
    Ok(call.host.run(Command::script(ANY_MATCH, &[pattern, directory]))?.status == 0)
}

/// The system's error number, if the program cannot be started. Ansible gives that as `rc`, where a shell has 126 or
/// 127.
pub fn obstacle_to(call: &ModuleCall<'_>, command: &Command) -> Result<Option<i32>> {
    const ASK: &str = r#"case $1 in */*) p=$1;; *) p=$(command -v -- "$1") || exit 2;; esac
[ -e "$p" ] || exit 2; [ -f "$p" ] && [ -x "$p" ] || exit 13; [ -r "$p" ] || exit 0
case $(head -c 4 -- "$p" | tr -d '\0') in '#!'*|?ELF) exit 0;; esac; exit 8"#;
    let program = command.argv.first().map_or("", String::as_str);
    let status = call.host.run(Command { directory: command.directory.clone(), ..Command::script(ASK, &[program]) });
    Ok(Some(status?.status).filter(|status| *status != 0))
}
