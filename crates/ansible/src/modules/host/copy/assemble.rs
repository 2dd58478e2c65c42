//! One file made of the files in a folder.

use rackwright_core::files;
use rackwright_core::value::words::unescape;
use rackwright_core::value::{Map, MapExt, digest};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::file_source::Source;
use crate::modules::host::entry::Kind;
use crate::modules::host::filesystem::Filesystem;
use crate::modules::host::goal::{Attributes, Content, write_file};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;

/// Joins the files of a folder, in the order of their names, into one file.
#[derive(Deserialize, JsonSchema)]
pub struct Assemble {
    src: String,
    dest: String,
    /// `src` is on the host.
    #[serde(default = "yes")]
    remote_src: bool,
    /// Only files whose names match.
    regexp: Option<String>,
    #[serde(default)]
    ignore_hidden: bool,
    /// A line to put between the files.
    delimiter: Option<String>,
    #[serde(default = "yes")]
    decrypt: bool,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
}

pub fn assemble(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Assemble = call.parse()?;
    let filesystem = Filesystem::new(call);
    let fragments = if wanted.remote_src { wanted.on_host(&filesystem)? } else { wanted.on_this_machine(call)? };
    let bytes = wanted.joined(&fragments);
    let md5 = digest("md5", &bytes)?;
    let is_secret = fragments.iter().any(|fragment| fragment.is_secret);
    let content = Content { bytes, is_secret, validate: wanted.validate, backup: wanted.backup, ..Content::default() };
    let dest = filesystem.expand(&wanted.dest)?;
    let mut attributes: Attributes = call.parse()?;
    // A file that replaces a link is as private as the one that the link led to.
    if filesystem.resolve(&dest)? != dest
        && let Some(linked) = filesystem.look_through_link(&dest)?
    {
        attributes.mode.get_or_insert(linked.mode().into());
        attributes.owner.get_or_insert(linked.owner);
        attributes.group.get_or_insert(linked.group);
    }
    let mut result = write_file(call, &filesystem, &dest, content, &attributes)?;
    if let Some(diff) = result.get_mut("diff") {
        *diff = diff.listed().first().into();
    }
    result.set("src", wanted.src);
    result.set("md5sum", md5);
    result.set("msg", "OK");
    Ok(result)
}

impl Assemble {
    fn takes(&self, name: &str) -> Result<bool> {
        let is_matched = Pattern::new(self.regexp.as_deref().unwrap_or_default())?.is_found_in(name)?;
        Ok(is_matched && !(self.ignore_hidden && name.starts_with('.')))
    }

    fn on_host(&self, filesystem: &Filesystem<'_>) -> Result<Vec<Source>> {
        let folder = filesystem.expand(&self.src)?;
        match filesystem.look_through_link(&folder)? {
            None => return Err(format!("Source ({folder}) does not exist").into()),
            Some(entry) if entry.kind != Kind::Directory => {
                return Err(format!("Source ({folder}) is not a directory").into());
            }
            Some(_) => {}
        }
        let mut fragments = Vec::new();
        for path in filesystem.below(&folder, 1)? {
            if self.takes(files::file_name(path.as_ref()))?
                && filesystem.look_through_link(&path)?.is_some_and(|entry| entry.kind == Kind::File)
            {
                fragments.push(Source { bytes: filesystem.read(&path)?.unwrap_or_default(), ..Source::default() });
            }
        }
        Ok(fragments)
    }

    fn on_this_machine(&self, call: &ModuleCall<'_>) -> Result<Vec<Source>> {
        let folder = files::find_or_explain(call.templar.search_path, "files", &self.src)?;
        if !files::is_dir(&folder) {
            return Err(format!("Source ({}) is not a directory", folder.display()).into());
        }
        let mut fragments = Vec::new();
        for path in files::list(&folder)? {
            if files::is_file(&path) && self.takes(files::file_name(&path))? {
                fragments.push(Source::of_file(call, &path, self.decrypt)?);
            }
        }
        Ok(fragments)
    }

    /// Each fragment and each delimiter starts on a new line.
    fn joined(&self, fragments: &[Source]) -> Vec<u8> {
        let mut delimiter = unescape(self.delimiter.as_deref().unwrap_or_default());
        // With local files, Ansible adds a line end even to a delimiter that has one.
        let is_ended = self.remote_src && delimiter.ends_with('\n');
        if !delimiter.is_empty() && !is_ended {
            delimiter.push('\n');
        }
        let mut whole = Vec::new();
        let mut previous: Option<&[u8]> = None;
        for fragment in fragments {
            if let Some(previous) = previous {
                if !previous.ends_with(b"\n") {
                    whole.push(b'\n');
                }
                whole.extend(delimiter.bytes());
            }
            whole.extend(&fragment.bytes);
            previous = Some(&fragment.bytes);
        }
        whole
    }
}
