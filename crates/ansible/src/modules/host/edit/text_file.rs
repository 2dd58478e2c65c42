//! What the editing modules share: reading and writing the file, and finding a place among its lines.

use rackwright_core::files;
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::host::filesystem::Filesystem;
use crate::modules::host::goal::{Attributes, Content, Goal, write_file};
use crate::modules::host::operation::Operation;
use crate::modules::resource::Presence;
use crate::modules::{Failure, ModuleCall, Result};
use crate::template::regex::Pattern;

#[derive(Deserialize, JsonSchema)]
pub struct Edited {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
}

pub enum IfMissing {
    Fail,
    Create,
    Leave,
}

impl IfMissing {
    pub fn of(state: Presence, create: bool) -> Self {
        match state {
            Presence::Absent => Self::Leave,
            Presence::Present if create => Self::Create,
            Presence::Present => Self::Fail,
        }
    }
}

/// `change` gives the new text and the module's own part of the result.
pub fn edit(
    call: &ModuleCall<'_>,
    if_missing: IfMissing,
    change: impl FnOnce(&str) -> Result<(String, Map)>,
) -> Result<Map> {
    let edited: Edited = call.parse()?;
    let filesystem = Filesystem::new(call);
    let path = filesystem.resolve(&filesystem.expand(&edited.path)?)?;
    let old = match (filesystem.read(&path)?, if_missing) {
        (Some(old), _) => String::from_utf8(old).map_err(|_| format!("{path} is not UTF-8 text"))?,
        (None, IfMissing::Leave) => return Ok(map! { "msg" => "file not present" }),
        (None, IfMissing::Fail) => {
            return Err(Failure::with(format!("Destination {path} does not exist !"), map! { "rc" => 257 }));
        }
        (None, IfMissing::Create) => {
            let parent = files::normalize(files::parent(path.as_ref()));
            let folder = filesystem.resolve(&parent.to_string_lossy())?;
            Goal::new(call, &filesystem, &folder, Operation::MakeDirectory, &Attributes::default()).reach()?;
            String::new()
        }
    };
    let (new, mut result) = change(&old)?;
    let content = Content { bytes: new.into(), validate: edited.validate, backup: edited.backup, is_secret: false };
    let written = write_file(call, &filesystem, &path, content, &call.parse()?)?;
    if let Some(backup) = written.get("backup_file") {
        result.extend(map! { "backup" => backup, "backup_file" => backup });
    }
    Ok(result)
}

/// Each with its line end.
pub fn lines_of(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(str::to_owned).collect()
}

/// The indices of the lines in which the pattern is found.
pub fn matching(lines: &[String], pattern: &str) -> Result<Vec<usize>> {
    let pattern = Pattern::new(pattern)?;
    let mut found = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if pattern.is_found_in(line)? {
            found.push(at);
        }
    }
    Ok(found)
}

/// The lines in which a match starts and ends.
pub struct Anchor {
    pub first: usize,
    pub last: usize,
}

impl Anchor {
    pub fn of_line(at: usize) -> Self {
        Self { first: at, last: at }
    }
}

/// Where new lines go: by what `find` finds for the pattern `after` or `before`, else at the end.
pub fn insertion_point(
    lines: &[String],
    after: Option<&str>,
    before: Option<&str>,
    find: impl Fn(&str) -> Result<Option<Anchor>>,
) -> Result<usize> {
    let at = match (after, before) {
        (Some(_), Some(_)) => return Err("give `insertafter` or `insertbefore`, not both".into()),
        (Some("BOF"), _) | (_, Some("BOF")) => Some(0),
        (None | Some("EOF"), None) => None,
        (Some(after), _) => find(after)?.map(|anchor| (anchor.last + 1).min(lines.len())),
        (_, Some(before)) => find(before)?.map(|anchor| anchor.first),
    };
    Ok(at.unwrap_or(lines.len()))
}

pub fn insert(lines: &mut Vec<String>, at: usize, new: String) {
    if let Some(previous) = lines[..at].last_mut()
        && !previous.ends_with('\n')
    {
        previous.push('\n');
    }
    lines.insert(at, new);
}
