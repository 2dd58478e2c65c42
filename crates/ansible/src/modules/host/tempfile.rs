//! Temporary files and folders.

use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::filesystem::{Detail, Filesystem};
use crate::connection::Command;
use crate::modules::{Change, Mode, ModuleCall, Result};
use crate::template::filters::random_text;

/// Makes a temporary file or folder that only its owner can read.
#[derive(Deserialize, JsonSchema)]
pub struct Tempfile {
    #[serde(default)]
    state: TempKind,
    /// The folder to make it in.
    path: Option<String>,
    #[serde(default = "usual_prefix")]
    prefix: String,
    #[serde(default)]
    suffix: String,
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TempKind {
    #[default]
    File,
    Directory,
}

fn usual_prefix() -> String {
    "ansible.".into()
}

pub fn tempfile(call: &ModuleCall<'_>) -> Result<Map> {
    const MAKE: &str = concat!(
        r#"set -eC; umask 077; p=$(cd -- "${1:-${TMPDIR:-/tmp}}" && pwd)/$2; "#,
        r#"if [ "$3" = file ]; then : > "$p"; else mkdir -- "$p"; fi; printf %s "$p""#
    );
    const NAME_CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789_";
    let temporary: Tempfile = call.parse()?;
    let kind = if temporary.state == TempKind::File { "file" } else { "directory" };
    let prefix = &temporary.prefix;
    for (name, part) in [("prefix", prefix), ("suffix", &temporary.suffix)] {
        if part.contains('/') {
            return Err(format!("{name} must be a valid file name component, and cannot contain a slash").into());
        }
    }
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "remote module (tempfile) does not support check mode" });
    }
    let pattern = format!("{prefix}*{}", temporary.suffix);
    call.journal.announce(Change::run(&format!("temporary {kind}"), &pattern, call.host.name, Value::Null))?;
    if call.mode == Mode::Plan {
        return Ok(map! { "path" => Value::unknown(format!("the name of a temporary {kind}")), "state" => kind });
    }
    let name = format!("{prefix}{}{}", random_text(NAME_CHARACTERS, 8)?, temporary.suffix);
    let folder = match &temporary.path {
        Some(path) => Filesystem::new(call).expand(path)?,
        None => String::new(),
    };
    let path = call.host.script(Command::script(MAKE, &[&folder, &name, kind]))?.stdout_text();
    let made = Filesystem::with_detail(call, Detail::Attributes).look(&path)?;
    let mut result = made.as_ref().map(Entry::summary).unwrap_or_default();
    result.set("path", path);
    Ok(result)
}
