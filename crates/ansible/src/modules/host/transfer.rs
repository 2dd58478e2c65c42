//! A local script run on the host, and a host's file brought here.

use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::command::{already_done, finished, held_back};
use super::copy::Source;
use super::filesystem::{Filesystem, Operation};
use super::goal::{Attributes, Content, Goal, write_file};
use crate::connection::{Command, Local};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result, TargetHost};

/// Runs a local script on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Script {
    /// The script's path, then its arguments as a shell reads them.
    #[serde(alias = "_raw_params")]
    cmd: String,
    /// The interpreter.
    executable: Option<String>,
    chdir: Option<String>,
    creates: Option<String>,
    removes: Option<String>,
}

pub fn script(call: &ModuleCall<'_>) -> Result<Map> {
    const RUN: &str = r#"t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT; cat > "$t/$1"; chmod 700 "$t/$1"; eval "$2 \"\$t/\$1\" $3" < /dev/null"#;
    let script: Script = call.parse()?;
    let line = script.cmd.trim();
    let quote = line.chars().next().filter(|first| ['"', '\''].contains(first));
    let (name, arguments) = quote
        .map_or_else(|| line.split_once(char::is_whitespace), |quote| line[1..].split_once(quote))
        .unwrap_or((line, ""));
    let source = Source::of_file(call, &files::find_or_explain(call.templar.search_path, "files", name)?, true)?;
    if let Some(mut result) = already_done(call, &script.chdir, &script.creates, &script.removes)? {
        result.extend(map! { "skipped" => true });
        return Ok(result);
    }
    if let Some(result) = held_back(call, line, map! { "script_sha1" => digest("sha1", &source.bytes)? })? {
        return Ok(result);
    }
    let command = Command::script(RUN, &[&source.name, script.executable.as_deref().unwrap_or_default(), arguments]);
    finished(&call.host.run(Command { stdin: source.bytes, directory: script.chdir, ..command })?, false, Map::new())
}

/// Copies a file from the host to `dest/<host>/<path>` on this machine.
#[derive(Deserialize, JsonSchema)]
pub struct Fetch {
    src: String,
    dest: String,
    /// Take `dest` as the file's name, or with a final `/` as its folder.
    #[serde(default)]
    flat: bool,
    #[serde(default = "yes")]
    fail_on_missing: bool,
}

pub fn fetch(call: &ModuleCall<'_>) -> Result<Map> {
    let (fetch, remote): (Fetch, _) = (call.parse()?, Filesystem::new(call));
    let src = remote.expand(&fetch.src)?;
    let Some(bytes) = remote.read(&src)? else {
        let message = format!("the remote file {src} does not exist");
        return if fetch.fail_on_missing { Err(message.into()) } else { Ok(map! { "msg" => message, "file" => src }) };
    };
    let variable = |name| call.templar.variables.get(name).unwrap_or_default().to_string();
    let base = std::path::Path::new(&variable("playbook_dir")).join(files::expand_home(&fetch.dest));
    let path = match fetch.flat {
        true if fetch.dest.ends_with('/') => base.join(files::file_name(src.as_ref())),
        true => base,
        // Normalised from the root, so that no `..` leads out of `dest`.
        false => base.join(
            files::normalize(
                format!(
                    "/{}/{}",
                    variable("inventory_hostname"),
                    files::normalize(format!("/{src}").as_ref()).display()
                )
                .as_ref(),
            )
            .to_string_lossy()
            .trim_start_matches('/'),
        ),
    };
    let here = ModuleCall {
        arguments: Map::new(),
        host: TargetHost {
            name: "localhost",
            environment: Vec::new(),
            connect: &|| Ok(Arc::new(Local::default())),
            rehearsal: call.rehearsal.clone(),
        },
        gate: call.gate.clone(),
        rehearsal: call.rehearsal.clone(),
        ..*call
    };
    let (local, md5, path) = (Filesystem::new(&here), digest("md5", &bytes)?, files::normalize(&path));
    Goal::new(
        &here,
        &local,
        &local.resolve(&files::parent(&path).to_string_lossy())?,
        Operation::MakeDirectory,
        &Attributes::default(),
    )
    .reach()?;
    let written = write_file(
        &here,
        &local,
        &path.to_string_lossy(),
        Content { bytes, ..Content::default() },
        &Attributes::default(),
    )?;
    Ok(
        map! { "dest" => path.as_path(), "file" => src, "md5sum" => md5, "checksum" => written.get("checksum"), "remote_checksum" => written.get("checksum") },
    )
}
