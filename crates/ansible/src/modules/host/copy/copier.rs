//! One file's way to its destination.

use std::path::Path;

use md5::{Digest, Md5};
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Command;
use crate::modules::file_source::{Source, checksum};
use crate::modules::host::entry::Entry;
use crate::modules::host::filesystem::Filesystem;
use crate::modules::host::goal::{Attributes, Content, Goal, write_file};
use crate::modules::host::operation::Operation;
use crate::modules::host::permissions::parse_mode_under;
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Destination {
    pub dest: String,
    /// Replace a file that differs.
    #[serde(default = "yes")]
    pub force: bool,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
    /// Write through a link instead of replacing it.
    #[serde(default)]
    follow: bool,
}

pub struct Copier<'a> {
    pub call: &'a ModuleCall<'a>,
    pub filesystem: Filesystem<'a>,
    pub destination: Destination,
    pub attributes: Attributes,
    /// The file of the host that is copied, with `remote_src`.
    pub remote_original: Option<String>,
    directory_mode: Option<Value>,
}

pub fn joined(folder: &str, name: impl AsRef<Path>) -> String {
    Path::new(folder).join(name).to_string_lossy().into_owned()
}

/// Whether `src` stands for what is in the folder, and not for the folder.
pub fn means_content(src: &str) -> bool {
    src.ends_with('/') || src.rsplit('/').next() == Some(".")
}

impl<'a> Copier<'a> {
    pub fn new(call: &'a ModuleCall<'a>, directory_mode: Option<Value>) -> Result<Self> {
        let filesystem = Filesystem::new(call);
        let mut destination: Destination = call.parse()?;
        destination.dest = filesystem.expand(&destination.dest)?;
        Ok(Self { call, filesystem, destination, attributes: call.parse()?, remote_original: None, directory_mode })
    }

    pub fn reach(&self, path: &str, operation: Operation, attributes: &Attributes) -> Result<Map> {
        Goal::new(self.call, &self.filesystem, path, operation, attributes).reach()
    }

    pub fn remote_source(&self, path: &str, entry: &Entry) -> Result<Source> {
        let bytes = self.filesystem.read(path)?.ok_or_else(|| format!("Source {path} not found"))?;
        let name = files::file_name(path.as_ref()).to_owned();
        Ok(Source { name, bytes, mode: Some(entry.mode()), is_secret: false })
    }

    /// Makes the folder if need be, and gives it the attributes for folders.
    pub fn settle_directory(&self, path: &str) -> Result<()> {
        let attributes = Attributes { mode: self.directory_mode.clone(), ..self.attributes.clone() };
        self.reach(&self.filesystem.resolve(path)?, Operation::MakeDirectory, &attributes).map(drop)
    }

    /// Leaves one that is there as it is.
    pub fn make_directory(&self, path: &str) -> Result<()> {
        if self.filesystem.look(path)?.is_some() {
            return Ok(());
        }
        self.filesystem.refuse_below_file(path)?;
        self.settle_directory(path)
    }

    /// Where a file of this name goes. Text has no name.
    pub fn path_for(&self, name: &str) -> Result<String> {
        let dest = &self.destination.dest;
        if !dest.ends_with('/') && !self.filesystem.is_folder(dest)? {
            return Ok(dest.clone());
        }
        if name.is_empty() {
            return Err("can not use content with a dir as dest".into());
        }
        self.make_directory(dest)?;
        Ok(joined(dest, name))
    }

    fn followed(&self, path: &str) -> Result<String> {
        // A link that leads nowhere is replaced.
        let follows = self.destination.follow && self.filesystem.look_through_link(path)?.is_some();
        if follows { self.filesystem.resolve(path) } else { Ok(path.to_owned()) }
    }

    /// With `remote_src`, a file that is replaced does not hand its attributes on: the new one has its source's mode,
    /// which a symbolic `mode` starts from, and belongs to the connecting user.
    pub fn replace_attributes_too(&mut self, path: &str, source: &Source, original: &Entry) -> Result<()> {
        let now = self.filesystem.look(&self.followed(path)?)?;
        if now.is_none_or(|now| now.checksum == checksum(&source.bytes)) {
            return Ok(());
        }
        let printed = self.call.host.script(Command::script("id -un || :; id -gn || :", &[]))?.stdout_text();
        let mut names = printed.lines().map(str::to_owned);
        let Attributes { mode, owner, group, .. } = &mut self.attributes;
        let bits = match mode.take().filter(|mode| *mode != Value::from("preserve")) {
            Some(mode) => parse_mode_under(self.filesystem.umask(), &mode, original)?,
            None => original.mode(),
        };
        *mode = Some(bits.into());
        *owner = owner.take().or(names.next());
        *group = group.take().or(names.next_back());
        Ok(())
    }

    pub fn write(&self, path: &str, source: Source) -> Result<Map> {
        let Destination { force, backup, validate, .. } = &self.destination;
        let path = self.followed(path)?;
        let before = self.filesystem.look(&path)?;
        if !force && let Some(before) = &before {
            let mut result = map! { "dest" => path };
            if self.remote_original.is_some() {
                result.extend(before.summary());
                result.set("msg", "file already exists");
            }
            return Ok(result);
        }
        let mut attributes = self.attributes.clone();
        if attributes.mode == Some("preserve".into()) {
            attributes.mode = source.mode.map(Value::from);
        }
        let md5 = hex::encode(Md5::digest(&source.bytes));
        let content = Content {
            bytes: source.bytes,
            is_secret: source.is_secret,
            validate: validate.clone(),
            backup: *backup,
            backup_beside: None,
            times_of: self.remote_original.clone(),
        };
        let mut result = write_file(self.call, &self.filesystem, &path, content, &attributes)?;
        result.set("md5sum", md5);
        if before.is_some_and(|before| result.get("checksum") == Some(&before.checksum.into())) {
            result.set("path", path);
        }
        Ok(result)
    }
}
