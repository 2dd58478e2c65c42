//! What an action plugin may have done on its host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::value::json::Json;
use rackwright_core::value::map;
use serde::Deserialize;
use serde_json::json;

use super::error::Error;
use crate::connection::{self, Command, Connection, Output, Reply, Resident, powershell};

const PUT_ON_WINDOWS: &str = "param($a) [IO.File]::WriteAllBytes($a.path, [Convert]::FromBase64String($a.content))";
const FETCH_ON_WINDOWS: &str = "param($a) [Convert]::ToBase64String([IO.File]::ReadAllBytes($a.path))";

type Answer = Result<(Json, Vec<u8>), connection::Error>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// With its input attached.
    Run {
        line: String,
        is_elevated: bool,
    },
    /// Attached are the resident's source, then a message for it.
    Resident {
        argv: Vec<String>,
        source_size: usize,
        is_elevated: bool,
    },
    Put(String),
    Fetch(String),
    Reset,
}

/// What a plugin may know of the connection. No password is among it.
pub fn describe(connection: &dyn Connection) -> Json {
    let elevation = connection.elevation();
    json!({
        "login": unelevated(connection).login(),
        "is_windows": connection.is_windows(),
        "become_user": elevation.map(|elevation| elevation.user),
        "become_method": elevation.map(|elevation| elevation.method),
    })
}

fn unelevated(connection: &dyn Connection) -> &dyn Connection {
    connection.elevation().map_or(connection, |elevation| elevation.inner)
}

/// A plugin may outlast a lost connection, as one that reboots the host does, so it is told of that.
pub fn answer(connection: &dyn Connection, question: Question, attached: Vec<u8>) -> Result<(Json, Vec<u8>), Error> {
    match carry_out(connection, question, attached) {
        Err(connection::Error::Unreachable(why)) => Ok((json!({ "unreachable": why }), Vec::new())),
        Err(connection::Error::Failed(why)) => Ok((json!({ "failed": why }), Vec::new())),
        other => Ok(other?),
    }
}

fn carry_out(connection: &dyn Connection, question: Question, mut attached: Vec<u8>) -> Answer {
    let plain = unelevated(connection);
    let chosen = |is_elevated| if is_elevated { connection } else { plain };
    match question {
        Question::Run { line, .. } if connection.is_windows() => {
            let output = connection.run_raw(&line, &attached)?;
            Ok(ran(Output { stderr: powershell::plain_errors(&output.stderr_text()).into(), ..output }))
        }
        Question::Run { line, is_elevated } => {
            Ok(ran(chosen(is_elevated).run(&Command { stdin: attached, ..Command::shell(&line) })?))
        }
        Question::Resident { argv, source_size, is_elevated } => {
            let message = attached.split_off(source_size.min(attached.len()));
            let key = format!("{argv:?}");
            let resident = Resident { key, start: Command { argv, stdin: attached, ..Command::default() } };
            Ok(replied(chosen(is_elevated).ask(&resident, &message)?))
        }
        Question::Put(path) => put(plain, &path, attached).map(|()| (json!({}), Vec::new())),
        Question::Fetch(path) => Ok((json!({}), fetch(plain, &path)?)),
        Question::Reset => {
            connection.hang_up();
            Ok((json!({}), Vec::new()))
        }
    }
}

fn ran(output: Output) -> (Json, Vec<u8>) {
    (json!({ "status": output.status, "stdout_size": output.stdout.len() }), [output.stdout, output.stderr].concat())
}

fn replied(reply: Reply) -> (Json, Vec<u8>) {
    match reply {
        Reply::Answer(answer) => (json!({}), answer),
        Reply::Ended { output, was_new } => {
            let (mut answer, streams) = ran(output);
            answer["was_new"] = was_new.into();
            (answer, streams)
        }
    }
}

fn put(connection: &dyn Connection, path: &str, content: Vec<u8>) -> Result<(), connection::Error> {
    if connection.is_windows() {
        let argument = map! { "path" => path.trim_matches('\''), "content" => BASE64.encode(content) };
        return powershell::invoke(connection, PUT_ON_WINDOWS, argument.into()).map(drop);
    }
    succeeding(connection, &Command { stdin: content, ..Command::script(r#"cat > "$1""#, &[path]) }).map(drop)
}

fn fetch(connection: &dyn Connection, path: &str) -> Result<Vec<u8>, connection::Error> {
    if connection.is_windows() {
        let encoded = powershell::invoke(connection, FETCH_ON_WINDOWS, map! { "path" => path }.into())?;
        return BASE64.decode(encoded.to_string()).map_err(|error| connection::Error::Failed(error.to_string()));
    }
    succeeding(connection, &Command { prints_file: true, ..Command::script(r#"cat < "$1""#, &[path]) })
}

fn succeeding(connection: &dyn Connection, command: &Command) -> Result<Vec<u8>, connection::Error> {
    let output = connection.run(command)?;
    if output.status != 0 {
        return Err(connection::Error::Failed(output.stderr_text().trim().to_owned()));
    }
    Ok(output.stdout)
}
