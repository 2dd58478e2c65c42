//! The host's text files and folders, as these modules edit them.

use rackwright_core::files::parent;
use rackwright_core::value::{Map, Value, map};

use crate::modules::host::{Attributes, Content, Filesystem, Goal, Operation, write_file};
use crate::modules::{ModuleCall, Result};

pub struct Files<'a> {
    call: &'a ModuleCall<'a>,
    pub filesystem: Filesystem<'a>,
}

/// How a file is written.
#[derive(Default)]
pub struct Writing {
    pub attributes: Attributes,
    pub backup: bool,
    /// No difference may show the content.
    pub is_secret: bool,
}

impl<'a> Files<'a> {
    pub fn new(call: &'a ModuleCall<'a>) -> Self {
        Self { call, filesystem: Filesystem::new(call) }
    }

    /// Expands `~` and variables, and follows a link.
    pub fn locate(&self, path: &str) -> Result<String> {
        self.filesystem.resolve(&self.filesystem.expand(path)?)
    }

    pub fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.filesystem.look(path)?.is_some())
    }

    /// What Ansible adds to a result that names a path. Nothing if there is no such file.
    pub fn describe(&self, path: &str) -> Result<Map> {
        let Some(entry) = self.filesystem.look_through_link(path)? else { return Ok(Map::new()) };
        Ok(map! {
            "state" => entry.state_name(),
            "mode" => format!("{:04o}", entry.mode()),
            "size" => entry.size,
            "owner" => entry.owner,
            "group" => entry.group,
            "uid" => entry.uid,
            "gid" => entry.gid,
        })
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        let text = self.filesystem.read(path)?.map(String::from_utf8).transpose();
        Ok(text.map_err(|_| format!("{path} is not UTF-8 text"))?)
    }

    pub fn write(&self, path: &str, text: String) -> Result<()> {
        self.write_as(path, text, &Writing::default()).map(drop)
    }

    /// Gives the backup's path, if one is made.
    pub fn write_as(&self, path: &str, text: String, writing: &Writing) -> Result<Option<Value>> {
        let content =
            Content { bytes: text.into(), is_secret: writing.is_secret, backup: writing.backup, ..Content::default() };
        let written = write_file(self.call, &self.filesystem, path, content, &writing.attributes)?;
        Ok(written.get("backup_file").cloned())
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.reach(path, Operation::Remove, &Attributes::default())
    }

    pub fn make_folder(&self, path: &str, attributes: &Attributes) -> Result<()> {
        self.reach(path, Operation::MakeDirectory, attributes)
    }

    /// Makes the folder that a file is to go into, if there is none.
    pub fn make_room_for(&self, path: &str) -> Result<()> {
        let folder = folder_of(path);
        if self.exists(&folder)? { Ok(()) } else { self.make_folder(&folder, &Attributes::default()) }
    }

    fn reach(&self, path: &str, operation: Operation, attributes: &Attributes) -> Result<()> {
        Goal::new(self.call, &self.filesystem, path, operation, attributes).reach().map(drop)
    }
}

pub fn folder_of(path: &str) -> String {
    let folder = parent(path.as_ref()).to_string_lossy();
    if folder.is_empty() { ".".into() } else { folder.into() }
}

pub fn owned_by(owner: &str, group: &str, mode: &str) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.owner.replace(owner.into());
    attributes.group.replace(group.into());
    attributes.mode.replace(mode.into());
    attributes
}

/// Without their ends.
pub fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

pub fn text_of(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
