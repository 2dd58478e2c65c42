//! One of the host's administration programs, run so that its output can be parsed.

use rackwright_core::value::map;

use crate::connection::{Command, Output};
use crate::modules::{Failure, ModuleCall, Result};

/// `$1` is not empty if the last argument is to be read from the input. The program's name and arguments follow.
const START: &str = r#"export PATH="$PATH:/sbin:/usr/sbin:/usr/local/sbin" LC_ALL=C.UTF-8 LANGUAGE=
reads_argument=$1; shift
command -v -- "$1" > /dev/null || { echo "Failed to find required executable \"$1\" in paths: $PATH" >&2; exit 127; }
[ -z "$reads_argument" ] || set -- "$@" "$(cat)"
exec "$@""#;

/// The status of a program that the host does not have.
pub const NOT_INSTALLED: i32 = 127;

#[derive(Clone, Default)]
#[must_use]
pub struct Program {
    words: Vec<String>,
    environment: Vec<(String, String)>,
    input: Vec<u8>,
    input_is_last_argument: bool,
}

impl Program {
    pub fn new(name: &str) -> Self {
        Self::default().arg(name)
    }

    /// A fixed script, whose arguments are `$1`, `$2` and so on.
    pub fn script(text: &'static str) -> Self {
        Self::new("/bin/sh").args(["-c", text, "sh"])
    }

    pub fn arg(mut self, word: impl ToString) -> Self {
        self.words.push(word.to_string());
        self
    }

    pub fn args(self, words: impl IntoIterator<Item = impl ToString>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    pub fn flag(self, flag: &str, is_wanted: bool) -> Self {
        if is_wanted { self.arg(flag) } else { self }
    }

    /// Two words, if there is a value.
    pub fn option(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.arg(name).arg(value),
            None => self,
        }
    }

    /// The last option. Its value goes by the input, since sudo logs a command's arguments.
    pub fn secret_option(self, name: &str, value: Option<String>) -> Self {
        match value {
            Some(value) => Self { input_is_last_argument: true, ..self.arg(name).input(value) },
            None => self,
        }
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Makes this program an argument of `outer`, which is to start it.
    pub fn inside(self, outer: Self) -> Self {
        Self { words: [outer.words, self.words].concat(), ..self }
    }

    /// With any status.
    pub fn output(self, call: &ModuleCall<'_>) -> Result<Output> {
        let mut command = Command::script(START, &[if self.input_is_last_argument { "yes" } else { "" }]);
        command.argv.extend(self.words);
        call.host.run(Command { environment: self.environment, stdin: self.input, ..command })
    }

    /// Fails if the program does.
    pub fn run(self, call: &ModuleCall<'_>) -> Result<Output> {
        let output = self.output(call)?;
        if output.status == 0 { Ok(output) } else { Err(failure_of(&output)) }
    }

    /// What a program that has to succeed prints, without the last line's end.
    pub fn text(self, call: &ModuleCall<'_>) -> Result<String> {
        Ok(self.run(call)?.stdout_text().trim_end_matches('\n').to_owned())
    }

    pub fn succeeds(self, call: &ModuleCall<'_>) -> Result<bool> {
        Ok(self.output(call)?.status == 0)
    }
}

pub fn failure_of(output: &Output) -> Failure {
    let stdout = output.stdout_text();
    let stderr = output.stderr_text();
    let silence = format!("a program ended with status {} and no message", output.status);
    let message = [stderr.trim(), stdout.trim()].into_iter().find(|text| !text.is_empty()).unwrap_or(&silence);
    Failure::with(message, map! { "rc" => output.status, "stdout" => &stdout, "stderr" => &stderr })
}

/// Refuses a value that a program would take for an option, or that would start a new line in a file.
pub fn check_word(argument: &str, value: &str) -> Result<()> {
    if value.is_empty() || value.starts_with('-') {
        return Err(format!("`{argument}` must not be empty or start with `-`, as {value:?} does").into());
    }
    check_line(argument, value)
}

pub fn check_line(argument: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r', '\0']) {
        return Err(format!("`{argument}` must be a single line").into());
    }
    Ok(())
}
