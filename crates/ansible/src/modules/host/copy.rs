//! Putting files and templates on a host.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use md5::{Digest, Md5};
use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Map, MapExt, Value, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::{Filesystem, Kind, Operation, checksum};
use super::goal::{Attributes, Content, Goal, write_file};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};
use crate::template::Syntax;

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

/// Renders a Jinja template to a file on the host.
#[derive(Deserialize, JsonSchema)]
pub struct Template {
    src: String,
    /// `\n`, `\r` or `\r\n`.
    newline_sequence: Option<String>,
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

#[derive(Default)]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_secret: bool,
    pub mode: Option<u32>,
}

impl Source {
    pub fn of_content(content: &Value) -> Result<Self> {
        if let Some(why) = content.waits_on() {
            return Err(Gap::Unknown(why.to_owned()).into());
        }
        let text = if matches!(content, Value::Map(_) | Value::List(_)) {
            json::Style::default().write(content)
        } else {
            content.to_string()
        };
        Ok(Self { bytes: text.into(), is_secret: secret::defies_redaction(content), ..Self::default() })
    }

    pub fn of_file(call: &ModuleCall<'_>, path: &Path, decrypt: bool) -> Result<Self> {
        let stored = files::read(path)?;
        let is_secret = decrypt && Vault::is_encrypted(&stored);
        let bytes = if decrypt { call.templar.surroundings.vault.open(stored)? } else { stored };
        Ok(Self { name: files::file_name(path).to_owned(), bytes, is_secret, mode: local_mode(path) })
    }

    pub fn of_template(call: &ModuleCall<'_>, destination: &str) -> Result<Self> {
        let template: Template = call.parse()?;
        let path = files::find_or_explain(call.templar.search_path, "templates", &template.src)?;
        let rendered =
            call.templar.render_file(&path, &call.parse::<Syntax>()?, &map! { "template_destpath" => destination })?;
        let mut source = Self::of_content(&if rendered.is_null() { "".into() } else { rendered })?;
        if let Some(newline) = template.newline_sequence {
            source.bytes = String::from_utf8_lossy(&source.bytes)
                .replace('\n', &newline.replace("\\r", "\r").replace("\\n", "\n"))
                .into();
        }
        Ok(Self { name: files::file_name(&path).to_owned(), mode: local_mode(&path), ..source })
    }
}

fn local_mode(path: &Path) -> Option<u32> {
    path.metadata().ok().map(|metadata| metadata.permissions().mode() & 0o7777)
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
            if let Some(folder) = copier.remote_source(&path)?.is_none().then_some(&path) {
                return copier
                    .folder(src, folder, copier.filesystem.below(folder, 0)?, |path| copier.remote_source(path));
            }
            Source {
                name: files::file_name(src.as_ref()).to_owned(),
                ..copier.remote_source(&path)?.unwrap_or_default()
            }
        }
        (Some(src), None) => {
            let path = files::find_or_explain(call.templar.search_path, "files", src)?;
            if files::is_dir(&path) {
                let read = |path: &str| {
                    (!files::is_dir(path.as_ref()))
                        .then(|| Source::of_file(call, path.as_ref(), copy.decrypt))
                        .transpose()
                };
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

fn local_tree(folder: &Path) -> std::io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in files::list(folder)? {
        paths.push(entry.to_string_lossy().into_owned());
        paths.extend(if files::is_dir(&entry) { local_tree(&entry)? } else { Vec::new() });
    }
    Ok(paths)
}

impl<'a> Copier<'a> {
    fn new(call: &'a ModuleCall<'a>, directory_mode: Option<Value>) -> Result<Self> {
        let (filesystem, mut destination) = (Filesystem::new(call), call.parse::<Destination>()?);
        destination.dest = filesystem.expand(&destination.dest)?;
        Ok(Self { call, filesystem, destination, attributes: call.parse()?, directory_mode })
    }

    /// `None` for a folder.
    fn remote_source(&self, path: &str) -> Result<Option<Source>> {
        let entry =
            self.filesystem.look(&self.filesystem.resolve(path)?)?.ok_or_else(|| format!("Source {path} not found"))?;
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
        let is_folder =
            self.filesystem.look(&self.filesystem.resolve(dest)?)?.is_some_and(|entry| entry.kind == Kind::Directory);
        match is_folder {
            true if source.name.is_empty() => Err("can not use content with a dir as dest".into()),
            true => self.write(&Path::new(dest).join(&source.name).to_string_lossy(), source),
            false => self.write(dest, source),
        }
    }

    fn folder(
        &self,
        src: &str,
        folder: &str,
        paths: Vec<String>,
        read: impl Fn(&str) -> Result<Option<Source>>,
    ) -> Result<Map> {
        let root = Path::new(&self.destination.dest).join(if src.ends_with('/') {
            ""
        } else {
            files::file_name(src.as_ref())
        });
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
