//! Putting files and templates on a host.

use std::path::Path;

use md5::{Digest, Md5};
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::Kind;
use super::filesystem::Filesystem;
use super::goal::{Attributes, Content, Goal, write_file};
use super::operation::Operation;
use crate::modules::file_source::{Source, checksum};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};

/// Copies text, a file or a folder to the host.
#[derive(Deserialize, JsonSchema)]
pub struct Copy {
    /// A folder that ends in `/` stands for its content.
    src: Option<String>,
    /// A map or list is written as JSON.
    content: Option<Value>,
    /// `src` is on the host.
    #[serde(default)]
    remote_src: bool,
    /// The mode of folders that are made.
    directory_mode: Option<Value>,
    #[serde(default = "yes")]
    decrypt: bool,
    /// The SHA-1 that the content must have.
    checksum: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Destination {
    dest: String,
    /// Replace a file that differs.
    #[serde(default = "yes")]
    force: bool,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
    /// Write through a link instead of replacing it.
    #[serde(default)]
    follow: bool,
}

struct Copier<'a> {
    call: &'a ModuleCall<'a>,
    filesystem: Filesystem<'a>,
    destination: Destination,
    attributes: Attributes,
    directory_mode: Option<Value>,
}

pub fn template(call: &ModuleCall<'_>) -> Result<Map> {
    let copier = Copier::new(call, None)?;
    copier.one_file(Source::of_template(call, &copier.destination.dest)?)
}

pub fn copy(call: &ModuleCall<'_>) -> Result<Map> {
    let copy: Copy = call.parse()?;
    let copier = Copier::new(call, copy.directory_mode.clone())?;
    let source = match (&copy.src, &copy.content) {
        (None, Some(_)) if copier.destination.dest.ends_with('/') => {
            return Err("can not use content with a dir as dest".into());
        }
        (None, Some(content)) => Source::of_content(content)?,
        (Some(src), None) if copy.remote_src => {
            let path = copier.filesystem.resolve(&copier.filesystem.expand(src)?)?;
            let Some(source) = copier.remote_source(&path)? else {
                let paths = copier.filesystem.below(&path, 0)?;
                return copier.folder(src, &path, paths, |path| copier.remote_source(path));
            };
            Source { name: files::file_name(src.as_ref()).to_owned(), ..source }
        }
        (Some(src), None) => {
            let path = files::find_or_explain(call.templar.search_path, "files", src)?;
            if files::is_dir(&path) {
                let read = |path: &str| local_source(call, path.as_ref(), copy.decrypt);
                return copier.folder(src, &path.to_string_lossy(), local_tree(&path)?, read);
            }
            Source::of_file(call, &path, copy.decrypt)?
        }
        _ => return Err("give either `src` or `content`".into()),
    };
    if copy.checksum.is_some_and(|expected| expected != checksum(&source.bytes)) {
        return Err("Copied file does not match the expected checksum. Transfer failed.".into());
    }
    copier.one_file(source)
}

/// `None` for a folder.
fn local_source(call: &ModuleCall<'_>, path: &Path, decrypt: bool) -> Result<Option<Source>> {
    if files::is_dir(path) {
        return Ok(None);
    }
    Source::of_file(call, path, decrypt).map(Some)
}

/// Everything below a folder, each folder before its content.
fn local_tree(folder: &Path) -> std::io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in files::list(folder)? {
        paths.push(entry.to_string_lossy().into_owned());
        if files::is_dir(&entry) {
            paths.extend(local_tree(&entry)?);
        }
    }
    Ok(paths)
}

impl<'a> Copier<'a> {
    fn new(call: &'a ModuleCall<'a>, directory_mode: Option<Value>) -> Result<Self> {
        let filesystem = Filesystem::new(call);
        let mut destination: Destination = call.parse()?;
        destination.dest = filesystem.expand(&destination.dest)?;
        Ok(Self { call, filesystem, destination, attributes: call.parse()?, directory_mode })
    }

    /// `None` for a folder.
    fn remote_source(&self, path: &str) -> Result<Option<Source>> {
        let entry = self.filesystem.look_through_link(path)?.ok_or_else(|| format!("Source {path} not found"))?;
        let bytes = if entry.kind == Kind::Directory { None } else { self.filesystem.read(path)? };
        Ok(bytes.map(|bytes| Source { bytes, mode: Some(entry.mode()), ..Source::default() }))
    }

    fn make_directory(&self, path: &str) -> Result<()> {
        if self.filesystem.look(path)?.is_none() {
            let attributes = Attributes { mode: self.directory_mode.clone(), ..self.attributes.clone() };
            Goal::new(self.call, &self.filesystem, path, Operation::MakeDirectory, &attributes).reach()?;
        }
        Ok(())
    }

    fn one_file(&self, source: Source) -> Result<Map> {
        let dest = &self.destination.dest;
        if dest.ends_with('/') {
            self.make_directory(dest)?;
        }
        if !self.filesystem.is_folder(dest)? {
            return self.write(dest, source);
        }
        if source.name.is_empty() {
            return Err("can not use content with a dir as dest".into());
        }
        self.write(&Path::new(dest).join(&source.name).to_string_lossy(), source)
    }

    /// Copies `paths`, which are below `folder`. `src` is that folder as the task spells it.
    fn folder(
        &self,
        src: &str,
        folder: &str,
        paths: Vec<String>,
        read: impl Fn(&str) -> Result<Option<Source>>,
    ) -> Result<Map> {
        let own_name = if src.ends_with('/') { "" } else { files::file_name(src.as_ref()) };
        let root = Path::new(&self.destination.dest).join(own_name);
        self.make_directory(&root.to_string_lossy())?;
        for path in paths {
            let target = root.join(Path::new(&path).strip_prefix(folder).unwrap_or(path.as_ref()));
            match read(&path)? {
                Some(source) => drop(self.write(&target.to_string_lossy(), source)?),
                None => self.make_directory(&target.to_string_lossy())?,
            }
        }
        Ok(map! { "dest" => &self.destination.dest, "src" => src })
    }

    fn write(&self, path: &str, source: Source) -> Result<Map> {
        let Destination { force, backup, validate, follow, .. } = &self.destination;
        let path = if *follow { self.filesystem.resolve(path)? } else { path.to_owned() };
        if !force && self.filesystem.look(&path)?.is_some() {
            return Ok(map! { "dest" => path });
        }
        let mut attributes = self.attributes.clone();
        if attributes.mode == Some("preserve".into()) {
            attributes.mode = source.mode.map(Value::from);
        }
        let md5 = hex::encode(Md5::digest(&source.bytes));
        let content =
            Content { bytes: source.bytes, is_secret: source.is_secret, validate: validate.clone(), backup: *backup };
        let mut result = write_file(self.call, &self.filesystem, &path, content, &attributes)?;
        result.set("md5sum", md5);
        Ok(result)
    }
}
