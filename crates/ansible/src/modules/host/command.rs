//! Commands that the author wrote.

use std::collections::HashMap;

use rackwright_clients::cache;
use rackwright_core::value::python::{UNKNOWN, split_lines};
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::{self, Command, Output};
use crate::modules::resource::yes;
use crate::modules::{Change, Effect, FREE_FORM, Failure, FailureKind, Mode, ModuleCall, Result};
use crate::template::regex::{self, Pattern};

/// Runs a program, without a shell.
#[derive(Deserialize, JsonSchema)]
pub struct Run {
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    argv: Option<Vec<String>>,
    chdir: Option<String>,
    /// Do not run if this file, or glob, exists.
    creates: Option<String>,
    /// Run only if this file, or glob, exists.
    removes: Option<String>,
    stdin: Option<String>,
    #[serde(default = "yes")]
    stdin_add_newline: bool,
    #[serde(default = "yes")]
    strip_empty_ends: bool,
    /// Expand `$NAME` and `~` in the words, as no shell is there to do it.
    #[serde(default = "yes")]
    expand_argument_vars: bool,
}

/// Runs a line or script in a shell.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    /// Default `/bin/sh`.
    executable: Option<String>,
}

/// Runs a line in the login shell, and gives its output untouched.
#[derive(Deserialize, JsonSchema)]
pub struct Raw {
    #[serde(rename = "_raw_params")]
    line: String,
    executable: Option<String>,
}

pub fn command(call: &ModuleCall<'_>) -> Result<Map> {
    let run: Run = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(run) => run,
    };
    let words = match (&run.cmd, &run.argv) {
        // Unlike a shell, Ansible has no comments here.
        (Some(line), None) => shlex::split(&line.replace('#', "\0"))
            .ok_or("a quote in the command is never closed")?
            .iter()
            .map(|word| word.replace('\0', "#"))
            .collect(),
        (None, Some(words)) => words.clone(),
        _ => return Err("give either a command or `argv`".into()),
    };
    let expandable = run.expand_argument_vars
        && call.mode == Mode::Apply
        && words.iter().any(|word| word.contains('$') || word.starts_with('~'));
    let argv = if expandable { expand(call, &words)? } else { words.clone() };
    run.execute(call, words.into(), argv)
}

pub fn shell(call: &ModuleCall<'_>) -> Result<Map> {
    let run: Run = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(run) => run,
    };
    let line = run.cmd.clone().ok_or("no command given")?;
    run.execute(
        call,
        (&line).into(),
        vec![call.parse::<Shell>()?.executable.unwrap_or("/bin/sh".into()), "-c".into(), line],
    )
}

pub fn raw(call: &ModuleCall<'_>) -> Result<Map> {
    let Raw { line, executable } = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(raw) => raw,
    };
    if let Some(result) = held_back(call, &line, Map::new())? {
        return Ok(result);
    }
    let line = executable.map_or(line.clone(), |shell| format!("{shell} -c {}", shell_quote(&line)));
    let connection = (call.host.connect)()?;
    let output = if connection.is_windows() {
        crate::modules::windows::run_script(call, &line)?
    } else {
        connection.run_raw(&line, &[])?
    };
    finished(&output, false, Map::new())
}

/// A dry run lists a command whose line it cannot tell, as it was written.
fn not_yet_known(call: &ModuleCall<'_>, failure: Failure) -> Result<Map> {
    if failure.kind != FailureKind::Unknown {
        return Err(failure);
    }
    let mut details = map! { "written" => line_in(call.written), "line" => Value::unknown(failure.message) };
    // All that is known is shown, and so binds a run that is held to the plan.
    details.set("outline", line_in(call.written).map(|line| call.templar.outline(line)));
    details.extend(
        line_in(&call.arguments).filter(|line| line.waits_on().is_none()).map(|line| ("line".into(), line.clone())),
    );
    for name in ["chdir", "stdin"] {
        details.extend(call.arguments.get(name).map(|given| (name.into(), given.clone())));
    }
    Ok(held_back(call, UNKNOWN, details)?.unwrap_or_default())
}

fn line_in(arguments: &Map) -> Option<&Value> {
    [FREE_FORM, "cmd", "argv"].iter().find_map(|name| arguments.get(*name))
}

/// Plans the playbook of an `ansible-playbook` command, with this binary in the place of that program.
fn plan_nested(call: &ModuleCall<'_>, words: &[String], directory: &Option<String>) -> Result<()> {
    let own = [std::env::current_exe()?.display().to_string(), "plan".into(), "--format=json".into()];
    let output =
        call.host.run(Command { argv: [&own, words].concat(), directory: directory.clone(), ..Command::default() })?;
    call.journal.report(Effect::NestedPlan(if output.stdout.is_empty() {
        output.stderr_text()
    } else {
        output.stdout_text()
    }));
    Ok(())
}

/// Announces the command, and gives the result to use instead of running it, if this is a dry run.
pub fn held_back(call: &ModuleCall<'_>, line: &str, details: Map) -> Result<Option<Map>> {
    if call.mode == Mode::Check {
        return Ok(Some(without_output(
            map! { "skipped" => true, "rc" => 0, "msg" => "Command would have run if not in check mode" },
        )));
    }
    let change = Change::run("command", line.trim_end(), call.host.name, details.into());
    call.journal.announce(Change { written: line_in(call.written).cloned(), ..change })?;
    let later = || {
        Value::unknown(format!(
            "the command `{}`",
            line.lines().next().unwrap_or_default().chars().take(60).collect::<String>()
        ))
    };
    let unknowns = ["rc", "stdout", "stderr", "stdout_lines", "stderr_lines"].map(|field| (field.into(), later()));
    Ok((call.mode == Mode::Plan).then(|| unknowns.into()))
}

fn without_output(mut result: Map) -> Map {
    result.extend(map! { "stdout" => "", "stderr" => "", "stdout_lines" => Value::Null.listed(), "stderr_lines" => Value::Null.listed() });
    result
}

pub fn finished(output: &Output, strip_ends: bool, mut result: Map) -> Result<Map> {
    cache::outdate_reads();
    for (name, text) in [("stdout", output.stdout_text()), ("stderr", output.stderr_text())] {
        let text =
            secret::mark_by_name("", &if strip_ends { text.trim_end_matches(['\r', '\n']) } else { &text }.into());
        result.set(&format!("{name}_lines"), secret::derive(split_lines(&text.to_string(), false).into(), [&text]));
        result.set(name, text);
    }
    result.extend(map! { "rc" => output.status, "changed" => true });
    if output.status == 0 { Ok(result) } else { Err(Failure::with("non-zero return code", result)) }
}

/// The result of not running, if `creates` or `removes` says that the work is done.
pub fn already_done(
    call: &ModuleCall<'_>,
    directory: &Option<String>,
    creates: &Option<String>,
    removes: &Option<String>,
) -> Result<Option<Map>> {
    const ANY_MATCH: &str =
        r#"IFS=; p=$1; case $p in "~/"*) p=$HOME${p#"~"};; esac; for f in $p; do [ -e "$f" ] && exit 0; done; exit 1"#;
    for (pattern, done_if_found, verb) in [(creates, true, "exists"), (removes, false, "does not exist")] {
        let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_empty()) else { continue };
        let planned = super::Filesystem::new(call).planned(pattern).map(|entry| entry.is_some());
        let look = || {
            call.host
                .run(Command { directory: directory.clone(), ..Command::script(ANY_MATCH, &[pattern]) })
                .map(|output| output.status == 0)
        };
        if planned.map_or_else(look, Ok)? == done_if_found {
            let said = format!("skipped, since {pattern} {verb}");
            let message = format!("Did not run command since '{pattern}' {verb}");
            return Ok(Some(
                map! { "rc" => 0, "stdout" => &said, "stdout_lines" => vec![&said], "stderr" => "", "stderr_lines" => Value::Null.listed(), "msg" => message },
            ));
        }
    }
    Ok(None)
}

impl Run {
    fn execute(&self, call: &ModuleCall<'_>, shown: Value, argv: Vec<String>) -> Result<Map> {
        let with_command = |mut result: Map| {
            result.set("cmd", &shown);
            result
        };
        if let Some(result) = already_done(call, &self.chdir, &self.creates, &self.removes)? {
            return Ok(with_command(result));
        }
        let line = shown.as_list().map_or(shown.to_string(), |words| {
            words.iter().map(|word| shell_quote(&word.to_string())).collect::<Vec<_>>().join(" ")
        });
        let details = [("chdir", &self.chdir), ("stdin", &self.stdin)]
            .into_iter()
            .filter_map(|(name, given)| Some((name.into(), given.as_ref()?.into())));
        if let Some(mut result) = held_back(call, &line, details.collect())? {
            if call.mode == Mode::Check && (self.creates.is_some() || self.removes.is_some()) {
                result.shift_remove("skipped");
                result.set("changed", true);
            }
            let words = if shown.as_list().is_some() {
                Some(argv)
            } else {
                shlex::split(&line).filter(|_| !line.trim().contains(['|', '&', ';', '$', '`', '<', '>', '\n']))
            };
            match words.as_deref() {
                _ if call.mode != Mode::Plan || !line.contains("ansible-playbook") => {}
                Some([program, rest @ ..])
                    if program.ends_with("ansible-playbook") && (call.host.connect)()?.is_local() =>
                {
                    plan_nested(call, rest, &self.chdir)?
                }
                _ => call
                    .journal
                    .report(Effect::Hole("it may start ansible-playbook in a way that cannot be followed".into())),
            }
            return Ok(with_command(result));
        }
        let stdin = self
            .stdin
            .as_ref()
            .map(|text| format!("{text}{}", if self.stdin_add_newline { "\n" } else { "" }))
            .unwrap_or_default();
        let start = jiff::Zoned::now();
        let command = Command {
            argv,
            directory: self.chdir.clone(),
            environment: call.host.environment.clone(),
            stdin: stdin.into(),
            ..Command::default()
        };
        let output = match (call.host.connect)()?.run(&command) {
            Err(connection::Error::Failed(why)) => {
                return Err(Failure::with(why, with_command(without_output(map! { "rc" => 2, "changed" => false }))));
            }
            output => output?,
        };
        let (end, stamp) = (jiff::Zoned::now(), |time: &jiff::Zoned| time.strftime("%F %T%.6f").to_string());
        let took = end.duration_since(&start);
        let delta = format!(
            "{}:{:02}:{:02}.{:06}",
            took.as_hours(),
            took.as_mins() % 60,
            took.as_secs() % 60,
            took.subsec_micros()
        );
        finished(
            &output,
            self.strip_empty_ends,
            with_command(map! { "start" => stamp(&start), "end" => stamp(&end), "delta" => delta, "msg" => "" }),
        )
    }
}

pub fn environment_of_host(call: &ModuleCall<'_>) -> Result<HashMap<String, String>> {
    let listing = call.host.script(Command::script("exec cat /proc/self/environ", &[]))?.stdout_text();
    Ok(listing
        .split('\0')
        .filter_map(|entry| entry.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

/// Replaces a leading `~` and each `$NAME` that the host has a value for.
pub fn expand(call: &ModuleCall<'_>, words: &[String]) -> Result<Vec<String>> {
    let (environment, pattern) = (environment_of_host(call)?, Pattern::new(r"^~(?=/|$)|\$\w+|\$\{\w+\}")?);
    let expand_word = |word: &String| {
        let mut expanded = word.clone();
        for span in pattern.find_all(word)?.iter().rev().map(regex::span) {
            if let Some(value) = environment.get(word[span.clone()].replace('~', "HOME").trim_matches(['$', '{', '}']))
            {
                expanded.replace_range(span, value);
            }
        }
        Ok(expanded)
    };
    words.iter().map(expand_word).collect()
}
