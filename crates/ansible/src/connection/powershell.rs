//! PowerShell on a Windows host. The command line holds only Base64, so cmd and PowerShell read it alike.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::value::{Value, json, map};

use super::{Connection, Error};

/// Reads a script and its argument from standard input: cmd takes only 8,191 characters on its line.
const BOOTSTRAP: &str = "$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'
try {
  $job = [Console]::In.ReadLine() | ConvertFrom-Json
  $result = & ([ScriptBlock]::Create($job.script)) $job.argument
  $bytes = [Text.Encoding]::UTF8.GetBytes((ConvertTo-Json -InputObject $result -Depth 8 -Compress))
  [Console]::Out.Write('rackwright:' + [Convert]::ToBase64String($bytes))
} catch { [Console]::Error.WriteLine($_.Exception.Message); exit 1 }";

/// What [`BOOTSTRAP`] writes before the result.
const RESULT_MARKER: &str = "rackwright:";

/// `powershell`'s arguments for running `script`.
pub fn arguments(script: &str) -> String {
    let encoded = BASE64.encode(script.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    format!("-NoProfile -NonInteractive -ExecutionPolicy Bypass -EncodedCommand {encoded}")
}

/// Runs a fixed script that starts with `param($a)`, and gives what it returns. The argument travels as JSON.
pub fn invoke(connection: &dyn Connection, script: &str, argument: Value) -> Result<Value, Error> {
    if !connection.is_windows() {
        return Err(Error::Failed(
            "this needs a Windows host, one with ansible_shell_type set to powershell or cmd".into(),
        ));
    }
    let job = json::Style::default().write(&map! { "script" => script, "argument" => argument }.into()) + "\n";
    let output = connection.run_raw(&format!("powershell {}", arguments(BOOTSTRAP)), job.as_bytes())?;
    let stdout = output.stdout_text();
    if let Some(result) = decode_result(&stdout) {
        return Ok(result);
    }
    if output.status == 0 && stdout.ends_with(RESULT_MARKER) {
        return Ok(Value::Null);
    }
    let errors = plain_errors(&output.stderr_text());
    Err(Error::Failed(format!("PowerShell exited with {}: {}", output.status, errors.trim())))
}

fn decode_result(stdout: &str) -> Option<Value> {
    let (_, encoded) = stdout.rsplit_once(RESULT_MARKER)?;
    let bytes = BASE64.decode(encoded.trim()).ok()?;
    json::parse(&String::from_utf8(bytes).ok()?).ok()
}

/// With an encoded command, PowerShell writes its error stream as XML.
pub fn plain_errors(stderr: &str) -> String {
    stderr.split_inclusive('\n').filter(|line| line.trim_end() != "#< CLIXML").map(plain_line).collect()
}

fn plain_line(line: &str) -> String {
    let Some((before, xml)) = line.split_once("<Objs") else { return line.to_owned() };
    let escaped: String = xml.split("<S S=\"Error\">").skip(1).filter_map(|rest| rest.split("</S>").next()).collect();
    let text = quick_xml::escape::unescape(&escaped).map_or(escaped.clone(), Into::into);
    let text = text.replace("_x000D_", "\r").replace("_x000A_", "\n").replace("_x001B_", "\x1b");
    format!("{before}{text}")
}
