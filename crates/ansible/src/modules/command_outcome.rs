//! The result of a command that the author wrote, on any kind of host: held back by a dry run, or finished.

use rackwright_clients::cache;
use rackwright_core::value::python::split_lines;
use rackwright_core::value::{Map, MapExt, Value, map, secret};

use super::{Change, FREE_FORM, Failure, Mode, ModuleCall, Result};
use crate::connection::Output;

/// The argument that holds the command.
pub fn line_in(arguments: &Map) -> Option<&Value> {
    [FREE_FORM, "cmd", "argv"].iter().find_map(|name| arguments.get(*name))
}

/// Announces the command, and gives the result to use instead of running it, if this is a dry run.
pub fn held_back(call: &ModuleCall<'_>, line: &str, details: Map) -> Result<Option<Map>> {
    if call.mode == Mode::Check {
        let skipped = map! { "skipped" => true, "rc" => 0, "msg" => "Command would have run if not in check mode" };
        return Ok(Some(without_output(skipped)));
    }
    let change = Change::run("command", line.trim_end(), call.host.name, details.into());
    call.journal.announce(Change { written: line_in(call.written).cloned(), ..change })?;
    if call.mode != Mode::Plan {
        return Ok(None);
    }
    let beginning: String = line.lines().next().unwrap_or_default().chars().take(60).collect();
    let later = Value::unknown(format!("the command `{beginning}`"));
    Ok(Some(map! {
        "rc" => &later,
        "stdout" => &later,
        "stderr" => &later,
        "stdout_lines" => &later,
        "stderr_lines" => &later,
    }))
}

pub fn without_output(mut result: Map) -> Map {
    result.extend(map! {
        "stdout" => "",
        "stderr" => "",
        "stdout_lines" => Vec::<Value>::new(),
        "stderr_lines" => Vec::<Value>::new(),
    });
    result
}

/// Adds the command's output to `result`, and fails if the command did.
pub fn finished(output: &Output, strip_ends: bool, mut result: Map) -> Result<Map> {
    cache::outdate_reads();
    for (name, text) in [("stdout", output.stdout_text()), ("stderr", output.stderr_text())] {
        let kept = if strip_ends { text.trim_end_matches(['\r', '\n']) } else { &text };
        let text = secret::mark_by_name("", &kept.into());
        let lines = Value::from(split_lines(&text.to_string(), false));
        result.set(&format!("{name}_lines"), secret::derive(lines, [&text]));
        result.set(name, text);
    }
    result.extend(map! { "rc" => output.status, "changed" => true });
    if output.status == 0 {
        return Ok(result);
    }
    result.shift_remove("msg");
    Err(Failure::with("non-zero return code", result))
}
