//! Folders, links, attributes and temporary files.

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::Kind;
use super::filesystem::{Detail, Filesystem};
use super::goal::{Attributes, Goal};
use super::operation::Operation;
use crate::connection::Command;
use crate::modules::resource::yes;
use crate::modules::{Change, Mode, ModuleCall, Result};

/// Makes or removes a folder, link or empty file, and sets attributes.
#[derive(Deserialize, JsonSchema)]
pub struct File {
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// Default: what the path is now.
    state: Option<State>,
    /// What a link points to.
    src: Option<String>,
    /// Set the attributes of everything in the folder too.
    #[serde(default)]
    recurse: bool,
    /// Make a link even if its target is missing or a file is in its place.
    #[serde(default)]
    force: bool,
    #[serde(default = "yes")]
    follow: bool,
    /// With `touch`: `now`, `preserve` or `YYYYmmddHHMM.SS`.
    access_time: Option<String>,
    modification_time: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
    Touch,
}

pub fn file(call: &ModuleCall<'_>) -> Result<Map> {
    let file: File = call.parse()?;
    let attributes: Attributes = call.parse()?;
    let filesystem = Filesystem::with_detail(call, Detail::Attributes);
    let given = filesystem.expand(&file.path)?;
    let state = file.state.unwrap_or(if file.recurse { State::Directory } else { State::File });
    let has_times = file.access_time.is_some() || file.modification_time.is_some();
    if (file.recurse && state != State::Directory) || (has_times && state != State::Touch) {
        return Err(
            "`recurse` needs state=directory, and `access_time` and `modification_time` need state=touch".into()
        );
    }
    let is_link = matches!(state, State::Link | State::Hard);
    let follows = file.follow && !is_link && state != State::Absent;
    let path = if follows { filesystem.resolve(&given)? } else { given.clone() };
    let operation = match state {
        State::Absent => Operation::Remove,
        State::Directory => Operation::MakeDirectory,
        State::File
            if file.state.is_some() && filesystem.look(&path)?.is_some_and(|entry| entry.kind == Kind::Directory) =>
        {
            return Err(format!("file ({path}) is directory, cannot continue").into());
        }
        State::File => Operation::SetAttributes,
        State::Touch => Operation::Touch {
            access: touch_option(&file.access_time)?,
            modification: touch_option(&file.modification_time)?,
        },
        State::Link | State::Hard => file.link(&filesystem, &path, state == State::Link)?,
    };
    let mut result = Goal::new(call, &filesystem, &path, operation, &attributes).reach()?;
    if file.recurse {
        for inner in filesystem.below(&path, 0)? {
            Goal::new(call, &filesystem, &inner, Operation::SetAttributes, &attributes).reach()?;
        }
    }
    result.set(if is_link || state == State::Touch { "dest" } else { "path" }, given);
    if is_link && let Some(src) = file.src {
        result.set("src", src);
    }
    Ok(result)
}

/// The option of `touch` that sets this time, or `None` to leave it.
fn touch_option(time: &Option<String>) -> Result<Option<String>> {
    match time.as_deref().unwrap_or("now") {
        "preserve" => Ok(None),
        "now" => Ok(Some("-c".into())),
        stamp if jiff::civil::DateTime::strptime("%Y%m%d%H%M.%S", stamp).is_ok() => Ok(Some(format!("-t {stamp}"))),
        other => Err(format!("{other:?} is not `now`, `preserve` or a time such as 202601311200.00").into()),
    }
}

impl File {
    fn link(&self, filesystem: &Filesystem<'_>, path: &str, symbolic: bool) -> Result<Operation> {
        let target = filesystem.expand(self.src.as_deref().ok_or("src is required for creating links")?)?;
        let beside = files::parent(path.as_ref()).join(&target).to_string_lossy().into_owned();
        let at_target = filesystem.look(if symbolic { &beside } else { &target })?;
        let at_path = filesystem.look(path)?;
        match (at_target, at_path) {
            (None, _) if !self.force => Err(format!(
                "src file does not exist, use \"force=yes\" if you really want to create the link: {beside}"
            )
            .into()),
            (Some(target), Some(now)) if !symbolic && target.device == now.device && target.inode == now.inode => {
                Ok(Operation::SetAttributes)
            }
            (_, Some(now)) if !self.force && (now.kind != Kind::Link || !symbolic) => {
                Err(format!("refusing to convert from {} to a link for {path}", now.state_name()).into())
            }
            _ => Ok(Operation::Link { target, symbolic }),
        }
    }
}

/// Makes a temporary file or folder that only its owner can read.
#[derive(Deserialize, JsonSchema)]
pub struct Tempfile {
    #[serde(default)]
    state: TempKind,
    /// The folder to make it in.
    path: Option<String>,
    /// Default `ansible.`.
    prefix: Option<String>,
    #[serde(default)]
    suffix: String,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TempKind {
    #[default]
    File,
    Directory,
}

pub fn tempfile(call: &ModuleCall<'_>) -> Result<Map> {
    const MAKE: &str = concat!(
        r#"set -eC; umask 077; p=$(cd -- "${1:-${TMPDIR:-/tmp}}" && pwd)/$2; "#,
        r#"if [ "$3" = file ]; then : > "$p"; else mkdir -- "$p"; fi; printf %s "$p""#
    );
    let temporary: Tempfile = call.parse()?;
    let kind = if temporary.state == TempKind::File { "file" } else { "directory" };
    let prefix = temporary.prefix.as_deref().unwrap_or("ansible.");
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "remote module (tempfile) does not support check mode" });
    }
    let pattern = format!("{prefix}*{}", temporary.suffix);
    call.journal.announce(Change::run(&format!("temporary {kind}"), &pattern, call.host.name, Value::Null))?;
    if call.mode == Mode::Plan {
        return Ok(map! { "path" => Value::unknown(format!("the name of a temporary {kind}")), "state" => kind });
    }
    let name = format!("{prefix}{:012x}{}", rand::random::<u64>() >> 16, temporary.suffix);
    let folder = match &temporary.path {
        Some(path) => Filesystem::new(call).expand(path)?,
        None => String::new(),
    };
    let path = call.host.script(Command::script(MAKE, &[&folder, &name, kind]))?.stdout_text();
    Ok(map! { "path" => path, "state" => kind })
}
