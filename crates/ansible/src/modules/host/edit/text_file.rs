//! What the editing modules share: reading and writing the file, and finding a place among its lines.

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::host::entry::Entry;
use crate::modules::host::filesystem::Filesystem;
use crate::modules::host::goal::{Attributes, Content, Goal, text_diff, write_file};
use crate::modules::host::operation::Operation;
use crate::modules::{Failure, FailureKind, ModuleCall, Result};
use crate::template::regex::Pattern;
use crate::text_encoding::bytewise;

#[derive(Deserialize, JsonSchema)]
pub struct Edited {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
}

/// The file that a task edits, as it was read.
pub struct TextFile<'a> {
    call: &'a ModuleCall<'a>,
    filesystem: Filesystem<'a>,
    arguments: Edited,
    /// As the task names it.
    pub name: String,
    /// Where links lead.
    path: String,
    /// `None` if there is no such file.
    pub content: Option<Vec<u8>>,
}

impl<'a> TextFile<'a> {
    pub fn read(call: &'a ModuleCall<'a>) -> Result<Self> {
        let arguments: Edited = call.parse()?;
        let filesystem = Filesystem::new(call);
        let name = filesystem.expand(&arguments.path)?;
        // Ansible takes what it may not look at for missing, and then fails to make it.
        let path = filesystem.resolve(&name).map_err(|failure| cannot_create(&name, failure))?;
        if filesystem.is_folder(&path)? {
            return Err(Failure::with(format!("Path {name} is a directory !"), map! { "rc" => 256 }));
        }
        let content = filesystem.read(&path)?;
        Ok(Self { call, filesystem, arguments, name, path, content })
    }

    /// `noun` is the module's word for the file.
    pub fn missing(&self, noun: &str) -> Failure {
        Failure::with(format!("{noun} {} does not exist !", self.name), map! { "rc" => 257 })
    }

    pub fn old(&self) -> &[u8] {
        self.content.as_deref().unwrap_or_default()
    }

    /// Gives the file this content and the task's attributes. `message` tells what is new in the content.
    pub fn save(&self, new: Vec<u8>, message: &str) -> Result<Map> {
        let Self { call, filesystem, path, .. } = self;
        let attributes: Attributes = call.parse()?;
        let before = filesystem.look(path)?;
        let differs = self.content.as_ref() != Some(&new);
        let mut result = map! { "diff" => self.diff(&new) };
        if before.is_none() {
            self.make_folder()?;
        }
        let changes_before = call.journal.change_count();
        if differs {
            let Edited { validate, backup, .. } = &self.arguments;
            let content = Content {
                bytes: new,
                validate: validate.clone(),
                backup: *backup,
                backup_beside: Some(self.name.clone()),
                ..Content::default()
            };
            let written = write_file(call, filesystem, path, content, &attributes).map_err(with_verdict)?;
            result.extend(written.into_iter().filter(|(key, _)| key.as_str() == Some("backup_file")));
        } else {
            Goal::new(call, filesystem, path, Operation::SetAttributes, &attributes).reach()?;
        }
        let has_other_changes = call.journal.change_count() > changes_before + usize::from(differs);
        let mut told = if differs { vec![message] } else { Vec::new() };
        if has_other_changes || self.has_other_attributes_than(before)? {
            told.push("ownership, perms or SE linux context changed");
        }
        result.set("msg", told.join(" and "));
        Ok(result)
    }

    fn make_folder(&self) -> Result<()> {
        let parent = files::normalize(files::parent(self.path.as_ref()));
        let folder = self.filesystem.resolve(&parent.to_string_lossy())?;
        let goal = Goal::new(self.call, &self.filesystem, &folder, Operation::MakeDirectory, &Attributes::default());
        goal.reach().map(drop).map_err(|failure| cannot_create(&folder, failure))
    }

    fn has_other_attributes_than(&self, before: Option<Entry>) -> Result<bool> {
        let now = self.filesystem.look(&self.path)?.unwrap_or_default();
        Ok(match before {
            Some(before) => (before.mode(), &before.owner, &before.group) != (now.mode(), &now.owner, &now.group),
            None => self.call.rehearsal.is_none() && now.mode() != 0o666 & !self.filesystem.umask(),
        })
    }

    /// Has the texts only if the task asks for differences.
    fn diff(&self, new: &[u8]) -> Value {
        let (old, new) = if self.call.wants_diff { (self.old(), new) } else { (&[][..], &[][..]) };
        let header = format!("{} (file attributes)", self.name);
        let of_attributes = map! { "before_header" => &header, "after_header" => &header };
        vec![text_diff(&format!("{} (content)", self.name), old, new, false), of_attributes].into()
    }
}

fn cannot_create(path: &str, failure: Failure) -> Failure {
    if failure.kind != FailureKind::Failed {
        return failure;
    }
    format!("Error creating or reading {path}: {}", failure.message).into()
}

/// These modules tell in their message what `validate` said.
fn with_verdict(failure: Failure) -> Failure {
    match (failure.result.get("exit_status"), failure.result.get("stderr")) {
        (Some(status), Some(said)) => format!("failed to validate: rc:{status} error:{said}").into(),
        _ => failure,
    }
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

/// Where new lines go, as the task says it.
pub enum Place {
    Start,
    End,
    After(String),
    Before(String),
}

impl Place {
    /// The patterns come out bytewise.
    pub fn of(after: Option<&str>, before: Option<&str>) -> Result<Self> {
        Ok(match (after, before) {
            (Some(_), Some(_)) => return Err("parameters are mutually exclusive: insertbefore|insertafter".into()),
            (_, Some("BOF")) => Self::Start,
            (None | Some("EOF" | ""), None) => Self::End,
            (Some(after), _) => Self::After(bytewise(after)),
            (_, Some(before)) => Self::Before(bytewise(before)),
        })
    }
}

/// Lets what is put at `at` start on a line of its own.
pub fn end_line_before(lines: &mut [String], at: usize) {
    if let Some(previous) = lines[..at].last_mut()
        && !previous.ends_with('\n')
    {
        previous.push('\n');
    }
}
