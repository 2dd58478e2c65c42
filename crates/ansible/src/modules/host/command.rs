//! Commands that the author wrote.

use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::{expand, is_expandable};
use super::filesystem::Filesystem;
use crate::connection::{self, Command};
use crate::modules::command_outcome::{finished, held_back, line_in, without_output};
use crate::modules::resource::yes;
use crate::modules::{Effect, Failure, FailureKind, Mode, ModuleCall, Result, windows};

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

/// A command that is ready to start.
pub struct Launch {
    pub command: Command,
    /// As the result gives it: a list of words, or a shell's line.
    pub shown: Value,
    pub strips_ends: bool,
}

/// Starts a command, and gives the task's result.
pub type Launcher<'a> = &'a dyn Fn(Launch) -> Result<Map>;

impl Launch {
    fn run_to_end(self, call: &ModuleCall<'_>) -> Result<Map> {
        let start = jiff::Zoned::now();
        let output = match (call.host.connect)()?.run(&self.command) {
            Err(connection::Error::Failed(why)) => {
                let result = without_output(map! { "rc" => 2, "changed" => false, "cmd" => self.shown });
                return Err(Failure::with(why, result));
            }
            output => output?,
        };
        let mut result = timing_since(&start);
        result.set("cmd", self.shown);
        finished(&output, self.strips_ends, result)
    }
}

pub fn command(call: &ModuleCall<'_>) -> Result<Map> {
    command_through(call, &|launch| launch.run_to_end(call))
}

pub fn command_through(call: &ModuleCall<'_>, launcher: Launcher<'_>) -> Result<Map> {
    let run: Run = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(run) => run,
    };
    let words = match (&run.cmd, &run.argv) {
        (Some(line), None) => split_words(line).ok_or("a quote in the command is never closed")?,
        (None, Some(words)) => words.clone(),
        _ => return Err("give either a command or `argv`".into()),
    };
    let expands = run.expand_argument_vars && call.mode == Mode::Apply && words.iter().any(|word| is_expandable(word));
    let argv = if expands { expand(call, &words)? } else { words.clone() };
    run.execute(call, words.into(), argv, launcher)
}

/// As a shell would, but Ansible has no comments here.
fn split_words(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(&line.replace('#', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "#")).collect())
}

pub fn shell(call: &ModuleCall<'_>) -> Result<Map> {
    shell_through(call, &|launch| launch.run_to_end(call))
}

pub fn shell_through(call: &ModuleCall<'_>, launcher: Launcher<'_>) -> Result<Map> {
    let run: Run = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(run) => run,
    };
    let line = run.cmd.clone().ok_or("no command given")?;
    let shell = call.parse::<Shell>()?.executable.unwrap_or("/bin/sh".into());
    run.execute(call, (&line).into(), vec![shell, "-c".into(), line], launcher)
}

pub fn raw(call: &ModuleCall<'_>) -> Result<Map> {
    let Raw { line, executable } = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(raw) => raw,
    };
    if let Some(result) = held_back(call, &line, Map::new())? {
        return Ok(result);
    }
    let line = match executable {
        Some(shell) => format!("{shell} -c {}", shell_quote(&line)),
        None => line,
    };
    let connection = (call.host.connect)()?;
    let output =
        if connection.is_windows() { windows::run_script(call, &line)? } else { connection.run_raw(&line, &[])? };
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
    if let Some(line) = line_in(&call.arguments)
        && line.waits_on().is_none()
    {
        details.set("line", line);
    }
    for name in ["chdir", "stdin"] {
        if let Some(given) = call.arguments.get(name) {
            details.set(name, given);
        }
    }
    Ok(held_back(call, UNKNOWN, details)?.unwrap_or_default())
}

/// Plans the playbook of an `ansible-playbook` command, with this binary in the place of that program.
fn plan_nested(call: &ModuleCall<'_>, words: &[String], directory: &Option<String>) -> Result<()> {
    let own = [std::env::current_exe()?.display().to_string(), "plan".into(), "--format=json".into()];
    let command = Command { argv: [&own, words].concat(), directory: directory.clone(), ..Command::default() };
    let output = call.host.run(command)?;
    let plan = if output.stdout.is_empty() { output.stderr_text() } else { output.stdout_text() };
    call.journal.report(Effect::NestedPlan(plan));
    Ok(())
}

/// The result of not running, if `creates` or `removes` says that the work is done.
pub fn already_done(
    call: &ModuleCall<'_>,
    directory: &Option<String>,
    creates: &Option<String>,
    removes: &Option<String>,
) -> Result<Option<Map>> {
    for (pattern, done_if_found, verb) in [(creates, true, "exists"), (removes, false, "does not exist")] {
        let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_empty()) else { continue };
        if any_file_matches(call, directory, pattern)? == done_if_found {
            let said = format!("skipped, since {pattern} {verb}");
            return Ok(Some(map! {
                "rc" => 0,
                "stdout" => &said,
                "stdout_lines" => vec![&said],
                "stderr" => "",
                "stderr_lines" => Vec::<Value>::new(),
                "msg" => format!("Did not run command since '{pattern}' {verb}"),
            }));
        }
    }
    Ok(None)
}

fn any_file_matches(call: &ModuleCall<'_>, directory: &Option<String>, pattern: &str) -> Result<bool> {
    const ANY_MATCH: &str =
        r#"IFS=; p=$1; case $p in "~/"*) p=$HOME${p#"~"};; esac; for f in $p; do [ -e "$f" ] && exit 0; done; exit 1"#;
    if let Some(planned) = Filesystem::new(call).planned(pattern) {
        return Ok(planned.is_some());
    }
    let output = call.host.run(Command { directory: directory.clone(), ..Command::script(ANY_MATCH, &[pattern]) })?;
    Ok(output.status == 0)
}

impl Run {
    /// `shown` is the command as the result gives it: a list of words, or a shell's line.
    fn execute(&self, call: &ModuleCall<'_>, shown: Value, argv: Vec<String>, launcher: Launcher<'_>) -> Result<Map> {
        let with_command = |mut result: Map| {
            result.set("cmd", &shown);
            result
        };
        if let Some(result) = already_done(call, &self.chdir, &self.creates, &self.removes)? {
            return Ok(with_command(result));
        }
        let line = match shown.as_list() {
            Some(words) => words.iter().map(|word| shell_quote(&word.to_string())).collect::<Vec<_>>().join(" "),
            None => shown.to_string(),
        };
        let mut details = map! { "chdir" => self.chdir.as_ref(), "stdin" => self.stdin.as_ref() };
        details.retain(|_, given| !given.is_null());
        if let Some(mut result) = held_back(call, &line, details)? {
            if call.mode == Mode::Check && (self.creates.is_some() || self.removes.is_some()) {
                result.shift_remove("skipped");
                result.set("changed", true);
            }
            if call.mode == Mode::Plan && line.contains("ansible-playbook") {
                let words = if shown.as_list().is_some() { Some(argv) } else { words_of_simple_line(&line) };
                self.follow_into_playbook(call, &words.unwrap_or_default())?;
            }
            return Ok(with_command(result));
        }
        let stdin = match &self.stdin {
            Some(text) if self.stdin_add_newline => format!("{text}\n"),
            given => given.clone().unwrap_or_default(),
        };
        let command = Command {
            argv,
            directory: self.chdir.clone(),
            environment: call.host.environment.clone(),
            stdin: stdin.into(),
            ..Command::default()
        };
        launcher(Launch { command, shown, strips_ends: self.strip_empty_ends })
    }

    fn follow_into_playbook(&self, call: &ModuleCall<'_>, words: &[String]) -> Result<()> {
        if let [program, rest @ ..] = words
            && program.ends_with("ansible-playbook")
            && (call.host.connect)()?.is_local()
        {
            return plan_nested(call, rest, &self.chdir);
        }
        call.journal.report(Effect::Hole("it may start ansible-playbook in a way that cannot be followed".into()));
        Ok(())
    }
}

/// `None` if only a shell can tell what the line runs.
fn words_of_simple_line(line: &str) -> Option<Vec<String>> {
    let needs_a_shell = line.trim().contains(['|', '&', ';', '$', '`', '<', '>', '\n']);
    if needs_a_shell { None } else { shlex::split(line) }
}

fn timing_since(start: &jiff::Zoned) -> Map {
    let end = jiff::Zoned::now();
    let stamp = |time: &jiff::Zoned| time.strftime("%F %T%.6f").to_string();
    let delta = delta_text(end.duration_since(start));
    map! { "start" => stamp(start), "end" => stamp(&end), "delta" => delta, "msg" => "" }
}

pub fn delta_text(took: jiff::SignedDuration) -> String {
    format!("{}:{:02}:{:02}.{:06}", took.as_hours(), took.as_mins() % 60, took.as_secs() % 60, took.subsec_micros())
}
