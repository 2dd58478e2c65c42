//! Commands on a Windows host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::look;
use super::script::invoke;
use crate::connection::{Output, powershell};
use crate::modules::command_outcome::{finished, held_back};
use crate::modules::{ModuleCall, Result};

/// Starts a program with a finished command line, so that PowerShell's own quoting plays no part.
const START: &str = "param($a)
$info = New-Object Diagnostics.ProcessStartInfo $a.program, $a.line
$info.UseShellExecute = $false; $info.RedirectStandardInput = $true; $info.RedirectStandardOutput = $true; \
    $info.RedirectStandardError = $true
if ($a.directory) { $info.WorkingDirectory = $a.directory }
foreach ($entry in $a.environment.PSObject.Properties) { $info.EnvironmentVariables[$entry.Name] = $entry.Value }
$process = [Diagnostics.Process]::Start($info)
$out = New-Object IO.MemoryStream; $err = New-Object IO.MemoryStream
$reads = $process.StandardOutput.BaseStream.CopyToAsync($out), $process.StandardError.BaseStream.CopyToAsync($err)
$bytes = [Convert]::FromBase64String($a.stdin)
try { $process.StandardInput.BaseStream.Write($bytes, 0, $bytes.Length); $process.StandardInput.Close() } \
    catch [IO.IOException] {}
$process.WaitForExit(); $reads | ForEach-Object { $_.Wait() }
@{ rc = $process.ExitCode; stdout = [Convert]::ToBase64String($out.ToArray()); \
    stderr = [Convert]::ToBase64String($err.ToArray()) }";

/// Runs a program on Windows, without a shell.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Run {
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    argv: Option<Vec<String>>,
    chdir: Option<String>,
    creates: Option<String>,
    removes: Option<String>,
    stdin: Option<String>,
}

/// Runs a PowerShell script on Windows.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    /// `powershell` (the default), `pwsh`, or a shell that takes `/c`.
    executable: Option<String>,
}

pub fn win_command(call: &ModuleCall<'_>) -> Result<Map> {
    let run: Run = call.parse()?;
    let line = match (&run.cmd, &run.argv) {
        (Some(line), None) => line.trim().to_owned(),
        (None, Some(words)) => words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
        _ => return Err("give either a command or `argv`".into()),
    };
    let parts = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => line.split_once(' '),
    };
    let (program, rest) = parts.unwrap_or((&line, ""));
    run.execute(call, &line, program, rest.trim_start())
}

pub fn win_shell(call: &ModuleCall<'_>) -> Result<Map> {
    let run: Run = call.parse()?;
    let shell = call.parse::<Shell>()?.executable.unwrap_or("powershell".into());
    let script = run.cmd.as_deref().ok_or("no command given")?;
    let is_powershell = ["powershell", "pwsh"].iter().any(|name| shell.to_lowercase().contains(name));
    let line = if is_powershell { powershell::arguments(&prepared(script)) } else { format!("/c {script}") };
    run.execute(call, script, &shell, &line)
}

/// For `raw`.
pub fn run_script(call: &ModuleCall<'_>, script: &str) -> Result<Output> {
    Run::default().start(call, "powershell", &powershell::arguments(&prepared(script)))
}

/// Output in UTF-8, and a failed program's own exit code instead of PowerShell's 1.
fn prepared(script: &str) -> String {
    let setup =
        "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false";
    format!("{setup}\n{script}\nif (-not $?) {{ if ($LASTEXITCODE) {{ exit $LASTEXITCODE }} else {{ exit 1 }} }}")
}

impl Run {
    fn execute(&self, call: &ModuleCall<'_>, shown: &str, program: &str, line: &str) -> Result<Map> {
        for (path, done_if_found, verb) in [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")] {
            if let Some(path) = path
                && look(call, path, 0)?["exists"].truthy() == done_if_found
            {
                let message = format!("skipped, since {path} {verb}");
                return Ok(map! { "cmd" => shown, "rc" => 0, "skipped" => true, "msg" => message });
            }
        }
        if let Some(result) = held_back(call, shown, Map::new())? {
            return Ok(result);
        }
        finished(&self.start(call, program, line)?, false, map! { "cmd" => shown })
    }

    fn start(&self, call: &ModuleCall<'_>, program: &str, line: &str) -> Result<Output> {
        let environment: Map = call.host.environment.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let stdin = BASE64.encode(self.stdin.as_ref().map(|text| format!("{text}\r\n")).unwrap_or_default());
        let job = map! {
            "program" => program,
            "line" => line,
            "directory" => self.chdir.clone(),
            "environment" => environment,
            "stdin" => stdin,
        };
        let done = invoke(call, START, job)?;
        let bytes = |stream: &Value| BASE64.decode(stream.as_str().unwrap_or_default()).unwrap_or_default();
        let stderr = powershell::plain_errors(&String::from_utf8_lossy(&bytes(&done["stderr"]))).into();
        Ok(Output { status: done["rc"].as_int().unwrap_or(-1) as i32, stdout: bytes(&done["stdout"]), stderr })
    }
}

/// One word of a Windows command line, as `CommandLineToArgvW` reads it back.
fn quote(word: &str) -> String {
    if !word.is_empty() && !word.contains([' ', '\t', '\n', '"']) {
        return word.to_owned();
    }
    // Backslashes count double only in front of a quote.
    let escaped = |part: &str| {
        let final_backslashes = part.len() - part.trim_end_matches('\\').len();
        format!("{part}{}", "\\".repeat(final_backslashes))
    };
    let parts: Vec<_> = word.split('"').map(escaped).collect();
    format!("\"{}\"", parts.join("\\\""))
}
