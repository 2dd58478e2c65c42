//! Putting files and templates on a host.

mod assemble;
mod copier;
mod local_tree;
mod remote_tree;

pub use assemble::{Assemble, assemble};
use copier::Copier;
pub use copier::Destination;
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::Kind;
use crate::modules::file_source::{Source, checksum};
use crate::modules::resource::yes;
use crate::modules::{Failure, ModuleCall, Result};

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
    /// Copy what the links in a folder point to, not the links. Default: yes, but no with `remote_src`.
    local_follow: Option<bool>,
    /// The mode of folders.
    directory_mode: Option<Value>,
    #[serde(default = "yes")]
    decrypt: bool,
    /// The SHA-1 that the content must have.
    checksum: Option<String>,
}

pub fn template(call: &ModuleCall<'_>) -> Result<Map> {
    let copier = Copier::new(call, None)?;
    let source = Source::of_template(call, &copier.destination.dest, "\n")?;
    let name = source.name.clone();
    let mut result = copier.write(&copier.path_for(&name)?, source)?;
    result.set("src", name);
    Ok(result)
}

pub fn copy(call: &ModuleCall<'_>) -> Result<Map> {
    let copy: Copy = call.parse()?;
    let mut copier = Copier::new(call, copy.directory_mode.clone())?;
    let src = copy.src.as_deref().filter(|src| !src.is_empty());
    let source = match (src, &copy.content) {
        (None, None) => return Err("src (or content) is required".into()),
        (Some(_), Some(_)) => return Err("src and content are mutually exclusive".into()),
        // With `mode: preserve`, it has the mode of Ansible's temporary file.
        (None, Some(content)) => Source { mode: Some(0o600), ..Source::of_content(content)? },
        (Some(src), None) if copy.remote_src => {
            let src = copier.filesystem.expand(src)?;
            let entry = copier.filesystem.look_through_link(&src)?.ok_or_else(|| format!("Source {src} not found"))?;
            match entry.kind {
                Kind::Directory => return remote_tree::copy(&copier, &src, copy.local_follow),
                Kind::File => {
                    copier.remote_original = Some(src.clone());
                    copier.remote_source(&src, &entry)?
                }
                _ => return Err(format!("Cannot copy invalid source '{src}': not a file").into()),
            }
        }
        (Some(src), None) => {
            let path = files::find_or_explain(call.templar.search_path, "files", src)?;
            if files::is_dir(&path) {
                let follows_links = copy.local_follow.unwrap_or(true);
                return local_tree::Tree { copier: &copier, follows_links, decrypts: copy.decrypt }.copy(src, &path);
            }
            Source::of_file(call, &path, copy.decrypt)?
        }
    };
    let sum = checksum(&source.bytes);
    if let Some(expected) = copy.checksum.filter(|expected| !expected.is_empty() && *expected != sum) {
        let sums = map! { "checksum" => sum, "expected_checksum" => expected };
        return Err(Failure::with("Copied file does not match the expected checksum. Transfer failed.", sums));
    }
    let path = copier.path_for(&source.name)?;
    if let Some(original) = &copier.remote_original
        && let Some(original) = copier.filesystem.look_through_link(original)?
    {
        copier.replace_attributes_too(&path, &source, &original)?;
    }
    let mut result = copier.write(&path, source)?;
    result.set("src", src.unwrap_or_default());
    Ok(result)
}
