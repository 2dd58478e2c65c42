//! A local script run on the host, and a host's file brought here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, Value, digest, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::Kind;
use super::filesystem::{Detail, Filesystem};
use super::goal::{Attributes, Content, Goal, write_file};
use super::operation::Operation;
use crate::connection::{Command, Local};
use crate::modules::command_outcome::{finished, held_back};
use crate::modules::file_source::{Source, checksum};
use crate::modules::resource::yes;
use crate::modules::{Failure, Mode, ModuleCall, Result, TargetHost};

/// Runs a local script on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Script {
    /// The script's path, then its arguments as a shell reads them.
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    /// The interpreter.
    executable: Option<String>,
    chdir: Option<String>,
    creates: Option<String>,
    removes: Option<String>,
    #[serde(default = "yes")]
    decrypt: bool,
}

impl Script {
    /// Unlike `command`, this takes the paths as they are written.
    fn reason_to_skip(&self, call: &ModuleCall<'_>) -> Result<Option<String>> {
        let filesystem = Filesystem::with_detail(call, Detail::Attributes);
        if let Some(path) = self.creates.as_ref().filter(|path| !path.is_empty())
            && filesystem.look_through_link(path)?.is_some()
        {
            return Ok(Some(format!("{path} exists, matching creates option")));
        }
        if let Some(path) = self.removes.as_ref().filter(|path| !path.is_empty())
            && filesystem.look_through_link(path)?.is_none()
        {
            return Ok(Some(format!("{path} does not exist, matching removes option")));
        }
        Ok(None)
    }
}

pub fn script(call: &ModuleCall<'_>) -> Result<Map> {
    const RUN: &str = concat!(
        r#"t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT; "#,
        r#"cat > "$t/$1"; chmod 700 "$t/$1"; eval "$2 \"\$t/\$1\" $3" < /dev/null"#
    );
    let script: Script = call.parse()?;
    let line = script.cmd.as_deref().ok_or("one of the following is required: _raw_params, cmd")?.trim();
    if let Some(why) = script.reason_to_skip(call)? {
        return Ok(map! { "skipped" => true, "msg" => why });
    }
    if let Some(folder) = script.chdir.as_ref().filter(|folder| !folder.is_empty() && !folder.starts_with('/')) {
        return Err(format!("chdir {folder} must be an absolute path for a Unix-aware remote node").into());
    }
    let (name, arguments) = split_off_path(line);
    let path = files::find_or_explain(call.templar.search_path, "files", name)?;
    let source = Source::of_file(call, &path, script.decrypt)?;
    if call.mode == Mode::Check && (script.creates.is_some() || script.removes.is_some()) {
        return Ok(map! { "changed" => true });
    }
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "Check mode is not supported for this task." });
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
    /// Fail if what arrives is not what the host summed up.
    #[serde(default = "yes")]
    validate_checksum: bool,
}

pub fn fetch(call: &ModuleCall<'_>) -> Result<Map> {
    let fetch: Fetch = call.parse()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "check mode not (yet) supported for this module" });
    }
    let remote = Filesystem::new(call);
    let src = remote.expand(&fetch.src)?;
    let remote_checksum = match remote.look_through_link(&src)? {
        None => return fetch.pass_over(&src, "the remote file does not exist"),
        Some(entry) if entry.kind == Kind::Directory => {
            return fetch.pass_over(&src, "remote file is a directory, fetch cannot work on directories");
        }
        Some(entry) => entry.checksum,
    };
    let bytes = remote.read(&src)?.unwrap_or_default();
    if fetch.validate_checksum && !remote_checksum.is_empty() && remote_checksum != checksum(&bytes) {
        return Err(Failure::with("checksum mismatch", map! { "file" => src }));
    }
    let path = files::normalize(&fetch.local_path(call, &src));
    if files::is_dir(&path) {
        let advice = "use a trailing slash if you want to fetch src into that directory";
        return Err(format!("dest is an existing directory, {advice}").into());
    }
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
    let written = write_file(&here, &local, &local.resolve(&path.to_string_lossy())?, content, &attributes)?;
    Ok(map! {
        "dest" => path.as_path(),
        "file" => src,
        "md5sum" => md5,
        "checksum" => written.get("checksum"),
        "remote_checksum" => remote_checksum,
        "remote_md5sum" => Value::Null,
    })
}

impl Fetch {
    fn pass_over(&self, src: &str, why: &str) -> Result<Map> {
        if self.fail_on_missing {
            return Err(Failure::with(format!("{why}: {src}"), map! { "file" => src }));
        }
        Ok(map! { "msg" => format!("{why}, not transferring, ignored"), "file" => src })
    }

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
