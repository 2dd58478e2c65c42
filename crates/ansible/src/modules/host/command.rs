//! Commands that the author wrote.

use rackwright_clients::cache;
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::{expand, is_expandable};
use super::preconditions::{already_done, not_started, obstacle_to, working_directory};
use crate::connection::{self, Command};
use crate::modules::command_outcome::{finished, held_back, line_in, without_output};
use crate::modules::resource::yes;
use crate::modules::{Effect, Failure, FailureKind, Mode, ModuleCall, Result, windows};

/// Runs a program, without a shell.
#[derive(Deserialize, JsonSchema)]
pub struct Run {
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    argv: Option<Vec<Option<String>>>,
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
    /// Default: `ansible_shell_executable`. `command` only warns of it.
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
    fn line(&self) -> String {
        line_of(&self.shown)
    }

    fn run_to_end(self, call: &ModuleCall<'_>) -> Result<Map> {
        let start = jiff::Zoned::now();
        let outcome = (call.host.connect)()?.run(&self.command);
        let may_not_have_started = match &outcome {
            Ok(output) => matches!(output.status, 126 | 127),
            Err(error) => matches!(error, connection::Error::Failed(_)),
        };
        let failure = |message: &str, rc: i32| {
            Failure::with(message, without_output(map! { "rc" => rc, "changed" => false, "cmd" => self.line() }))
        };
        if may_not_have_started && let Some(number) = obstacle_to(call, &self.command)? {
            return Err(failure("Error executing command.", number));
        }
        let output = match outcome {
            Err(connection::Error::Failed(why)) => return Err(failure(&why, 2)),
            output => output?,
        };
        let is_strict =
            call.templar.surroundings.settings.get("MODULE_STRICT_UTF8_RESPONSE").is_some_and(Value::truthy);
        if is_strict && [&output.stdout, &output.stderr].iter().any(|printed| str::from_utf8(printed).is_err()) {
            cache::outdate_reads();
            let message = "The command ran, but printed what is not UTF-8. Set `module_strict_utf8_response = false`";
            return Err(Failure::with(message, map! { "changed" => false }));
        }
        let mut result = timing_since(&start);
        result.set("cmd", self.shown);
        finished(&output, self.strips_ends, result)
    }
}

fn line_of(shown: &Value) -> String {
    match shown.as_list() {
        Some(words) => words.iter().map(|word| shell_quote(&word.to_string())).collect::<Vec<_>>().join(" "),
        None => shown.to_string(),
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
    if let Some(shell) = call.parse::<Shell>()?.executable {
        call.journal.warn(format!("`executable` is no longer supported with `command`, so {shell} is not used"));
    }
    let words = match run.given()? {
        Given::Line(line) => split_words(line).ok_or("a quote in the command is never closed")?,
        Given::Words(words) => words,
    };
    let expands = run.expand_argument_vars && call.mode == Mode::Apply && words.iter().any(|word| is_expandable(word));
    let argv = if expands { expand(call, &words)? } else { words.clone() };
    run.execute(call, words.into(), argv, launcher)
}

/// As Python's `shlex`: there are no comments, and in double quotes a backslash protects only `"` and itself.
fn split_words(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let literal = match (quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => {
                words.extend(word.take());
                continue;
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                None
            }
            (Some(open), _) if open == character => {
                quote = None;
                None
            }
            (None, '\\') => Some(characters.next()?),
            (Some('"'), '\\') => characters.next_if(|next| matches!(next, '"' | '\\')).or(Some('\\')),
            _ => Some(character),
        };
        word.get_or_insert_default().extend(literal);
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

pub fn shell(call: &ModuleCall<'_>) -> Result<Map> {
    shell_through(call, &|launch| launch.run_to_end(call))
}

pub fn shell_through(call: &ModuleCall<'_>, launcher: Launcher<'_>) -> Result<Map> {
    let run: Run = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(run) => run,
    };
    if call.arguments.contains_key("expand_argument_vars") {
        return Err("Unsupported parameters for (shell) module: expand_argument_vars".into());
    }
    let shown = match run.given()? {
        Given::Line(line) => Value::from(line),
        Given::Words(words) => words.into(),
    };
    let shell = call.parse::<Shell>()?.executable.filter(|shell| !shell.is_empty());
    let usual_shell = call.templar.variable("ansible_shell_executable")?.filter(Value::truthy);
    let shell = shell.or(usual_shell.map(|usual| usual.to_string())).unwrap_or("/bin/sh".into());
    let argv = vec![shell, "-c".into(), line_of(&shown)];
    run.execute(call, shown, argv, launcher)
}

pub fn raw(call: &ModuleCall<'_>) -> Result<Map> {
    let Raw { line, executable } = match call.parse() {
        Err(failure) => return not_yet_known(call, failure),
        Ok(raw) => raw,
    };
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true });
    }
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

enum Given<'a> {
    Line(&'a str),
    Words(Vec<String>),
}

impl Run {
    fn given(&self) -> Result<Given<'_>> {
        match (&self.cmd, &self.argv) {
            (Some(_), Some(_)) => Err("parameters are mutually exclusive: _raw_params|cmd|argv".into()),
            (Some(line), None) if !line.trim().is_empty() => Ok(Given::Line(line)),
            (None, Some(words)) if !words.is_empty() => {
                Ok(Given::Words(words.iter().map(|word| word.clone().unwrap_or_default()).collect()))
            }
            _ => Err("one of the following is required: _raw_params, cmd, argv".into()),
        }
    }

    /// `shown` is the command as the result gives it: a list of words, or a shell's line.
    fn execute(&self, call: &ModuleCall<'_>, shown: Value, argv: Vec<String>, launcher: Launcher<'_>) -> Result<Map> {
        let with_command = |mut result: Map| {
            result.set("cmd", &shown);
            result
        };
        let directory = working_directory(call, self.chdir.as_deref(), &shown)?;
        if let Some(result) = already_done(call, &directory, &self.creates, &self.removes)? {
            return Ok(with_command(result));
        }
        let line = line_of(&shown);
        let mut details = map! { "chdir" => self.chdir.as_ref(), "stdin" => self.stdin.as_ref() };
        details.retain(|_, given| !given.is_null());
        if let Some(mut result) = held_back(call, &line, details)? {
            if call.mode == Mode::Check {
                result = not_started(result);
            }
            if call.mode == Mode::Check && (self.creates.is_some() || self.removes.is_some()) {
                result.shift_remove("skipped");
                result.set("changed", true);
            }
            if call.mode == Mode::Plan && line.contains("ansible-playbook") {
                let words = if shown.as_list().is_some() { Some(argv) } else { words_of_simple_line(&line) };
                follow_into_playbook(call, &words.unwrap_or_default(), &directory)?;
            }
            return Ok(with_command(result));
        }
        let stdin = match &self.stdin {
            Some(text) if self.stdin_add_newline && !text.is_empty() => format!("{text}\n"),
            given => given.clone().unwrap_or_default(),
        };
        let command = Command {
            argv,
            directory,
            environment: call.host.environment.clone(),
            stdin: stdin.into(),
            ..Command::default()
        };
        launcher(Launch { command, shown, strips_ends: self.strip_empty_ends })
    }
}

fn follow_into_playbook(call: &ModuleCall<'_>, words: &[String], directory: &Option<String>) -> Result<()> {
    if let [program, rest @ ..] = words
        && program.ends_with("ansible-playbook")
        && (call.host.connect)()?.is_local()
    {
        return plan_nested(call, rest, directory);
    }
    call.journal.report(Effect::Hole("it may start ansible-playbook in a way that cannot be followed".into()));
    Ok(())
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
