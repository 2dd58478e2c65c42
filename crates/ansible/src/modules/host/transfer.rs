//! A local script run on the host, and a host's file brought here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::command::already_done;
use super::filesystem::Filesystem;
use super::goal::{Attributes, Content, Goal, write_file};
use super::operation::Operation;
use crate::connection::{Command, Local};
use crate::modules::command_outcome::{finished, held_back};
use crate::modules::file_source::Source;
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
    const RUN: &str = concat!(
        r#"t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT; "#,
        r#"cat > "$t/$1"; chmod 700 "$t/$1"; eval "$2 \"\$t/\$1\" $3" < /dev/null"#
    );
    let script: Script = call.parse()?;
    let line = script.cmd.trim();
    let (name, arguments) = split_off_path(line);
    let path = files::find_or_explain(call.templar.search_path, "files", name)?;
    let source = Source::of_file(call, &path, true)?;
    if let Some(mut result) = already_done(call, &script.chdir, &script.creates, &script.removes)? {
        result.set("skipped", true);
        return Ok(result);
    }
    if let Some(result) = held_back(call, line, map! { "script_sha1" => digest("sha1", &source.bytes)? })? {
        return Ok(result);
    }
    let command = Command::script(RUN, &[&source.name, script.executable.as_deref().unwrap_or_default(), arguments]);
    let output = call.host.run(Command { stdin: source.bytes, directory: script.chdir, ..command })?;
    finished(&output, false, Map::new())
}

/// The first word, which may be quoted, and the rest.
fn split_off_path(line: &str) -> (&str, &str) {
    let parts = match line.chars().next() {
        Some(quote @ ('"' | '\'')) => line[1..].split_once(quote),
        _ => line.split_once(char::is_whitespace),
    };
    parts.unwrap_or((line, ""))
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
    let fetch: Fetch = call.parse()?;
    let remote = Filesystem::new(call);
    let src = remote.expand(&fetch.src)?;
    let Some(bytes) = remote.read(&src)? else {
        let message = format!("the remote file {src} does not exist");
        return if fetch.fail_on_missing { Err(message.into()) } else { Ok(map! { "msg" => message, "file" => src }) };
    };
    let path = files::normalize(&fetch.local_path(call, &src));
    let md5 = digest("md5", &bytes)?;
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
    let local = Filesystem::new(&here);
    let attributes = Attributes::default();
    let folder = local.resolve(&files::parent(&path).to_string_lossy())?;
    Goal::new(&here, &local, &folder, Operation::MakeDirectory, &attributes).reach()?;
    let content = Content { bytes, ..Content::default() };
    let written = write_file(&here, &local, &path.to_string_lossy(), content, &attributes)?;
    Ok(map! {
        "dest" => path.as_path(),
        "file" => src,
        "md5sum" => md5,
        "checksum" => written.get("checksum"),
        "remote_checksum" => written.get("checksum"),
    })
}

impl Fetch {
    fn local_path(&self, call: &ModuleCall<'_>, src: &str) -> PathBuf {
        let variable = |name| call.templar.variables.get(name).unwrap_or_default().to_string();
        let base = Path::new(&variable("playbook_dir")).join(files::expand_home(&self.dest));
        if self.flat {
            return if self.dest.ends_with('/') { base.join(files::file_name(src.as_ref())) } else { base };
        }
        // Normalised from the root, so that no `..` leads out of `dest`.
        let on_host = files::normalize(format!("/{src}").as_ref());
        let with_host = format!("/{}/{}", variable("inventory_hostname"), on_host.display());
        base.join(files::normalize(with_host.as_ref()).to_string_lossy().trim_start_matches('/'))
    }
}
