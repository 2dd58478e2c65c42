//! A folder of the host, copied to another place there with its modes and links.

use rackwright_core::files;
use rackwright_core::value::{Map, Value, map};

use super::copier::{Copier, joined, means_content};
use crate::modules::Result;
use crate::modules::file_source::checksum;
use crate::modules::host::entry::{Entry, Kind};
use crate::modules::host::goal::{Attributes, Content, write_file};
use crate::modules::host::operation::Operation;

/// Deeper than this, links must have formed a circle.
const DEEPEST: usize = 64;
const SET_ID: u32 = 0o6000;

struct Tree<'a> {
    copier: &'a Copier<'a>,
    /// The argument `local_follow`.
    follows_links: Option<bool>,
    /// The task's owner and group. Its other attributes are for the top folder alone.
    ownership: Attributes,
}

pub fn copy(copier: &Copier<'_>, src: &str, follows_links: Option<bool>) -> Result<Map> {
    let Copier { filesystem, destination, attributes, .. } = copier;
    let dest = &destination.dest;
    let root = joined(dest, if means_content(src) { "" } else { files::file_name(src.as_ref()) });
    if !destination.force
        && let Some(present) = filesystem.look(&root)?
    {
        let mut result = present.summary();
        result.extend(map! { "msg" => "file already exists", "src" => src, "dest" => root });
        return Ok(result);
    }
    if dest.ends_with('/') {
        copier.make_directory(dest)?;
    }
    let above = files::normalize(files::parent(dest.as_ref())).to_string_lossy().into_owned();
    if copier.call.rehearsal.is_none() && !filesystem.is_folder(&above)? {
        return Err(format!("Destination directory {above} does not exist").into());
    }
    let top = if filesystem.is_folder(dest)? { &root } else { dest };
    let original = filesystem.look_through_link(src)?.unwrap_or_default();
    let ownership =
        Attributes { owner: attributes.owner.clone(), group: attributes.group.clone(), ..Attributes::default() };
    let tree = Tree { copier, follows_links, ownership };
    tree.copy_folder(src, &original, &root, 0)?;
    tree.hand_over(&root)?;

    let mut of_top = attributes.clone();
    if of_top.mode == Some("preserve".into()) {
        of_top.mode = Some(original.mode().into());
    }
    // The same folder may have been looked at by another spelling.
    filesystem.forget(top);
    let mut result = copier.reach(top, Operation::MakeDirectory, &of_top)?;
    result.extend(map! { "dest" => top, "src" => src, "checksum" => Value::Null, "md5sum" => Value::Null });
    Ok(result)
}

impl Tree<'_> {
    fn with_mode(&self, mode: u32) -> Attributes {
        Attributes { mode: Some(mode.into()), ..self.ownership.clone() }
    }

    fn copy_folder(&self, folder: &str, original: &Entry, target_folder: &str, depth: usize) -> Result<()> {
        if depth > DEEPEST {
            return Err(format!("{folder} is more than {DEEPEST} folders deep, the limit").into());
        }
        let filesystem = &self.copier.filesystem;
        // Listed first, since the copy may be inside it.
        let paths = filesystem.below(folder, 1)?;
        let is_new = filesystem.look(target_folder)?.is_none();
        if is_new {
            let parent = files::normalize(files::parent(target_folder.as_ref()));
            if filesystem.look(&parent.to_string_lossy())?.is_none() {
                self.copier.reach(&parent.to_string_lossy(), Operation::MakeDirectory, &Attributes::default())?;
            }
            // Its owner must be able to fill it.
            self.copier.reach(target_folder, Operation::MakeDirectory, &self.with_mode(original.mode() | 0o700))?;
        }
        for path in paths {
            let target = joined(target_folder, files::file_name(path.as_ref()));
            let follows = self.follows_links == Some(true);
            let seen = if follows { filesystem.look_through_link(&path)? } else { filesystem.look(&path)? };
            let entry = seen.ok_or_else(|| format!("Source {path} not found"))?;
            match entry.kind {
                Kind::Directory => self.copy_folder(&path, &entry, &target, depth + 1)?,
                Kind::File => self.copy_file(&path, &entry, &target, is_new)?,
                // Ansible too leaves these out, but without a word.
                Kind::Link if !is_new && self.follows_links.is_none() => {
                    if filesystem.look(&target)?.is_none() {
                        let advice = "into a folder that exists, that needs `local_follow`";
                        self.copier.call.journal.warn(format!("the link {path} is not copied: {advice}"));
                    }
                }
                Kind::Link => {
                    let link = Operation::Link { target: entry.link_target, symbolic: true };
                    self.copier.reach(&target, link, &self.ownership)?;
                }
                Kind::Other => return Err(format!("Cannot copy invalid source '{path}': not a file").into()),
            }
        }
        if is_new {
            self.copier.reach(target_folder, Operation::SetAttributes, &self.with_mode(original.mode()))?;
        }
        Ok(())
    }

    /// A file that has the content already keeps its own mode.
    fn copy_file(&self, path: &str, original: &Entry, target: &str, keeps_time: bool) -> Result<()> {
        let Copier { call, filesystem, .. } = self.copier;
        let bytes = self.copier.remote_source(path, original)?.bytes;
        if filesystem.look_through_link(target)?.is_some_and(|now| now.checksum == checksum(&bytes)) {
            return Ok(());
        }
        let mut attributes = self.with_mode(original.mode());
        // Such a file is handed over afterwards, so that a new owner does not get its set-id bits.
        if original.mode() & SET_ID != 0 {
            attributes = Attributes { owner: None, group: None, ..attributes };
        }
        let content = Content { bytes, times_of: keeps_time.then(|| path.to_owned()), ..Content::default() };
        write_file(call, filesystem, target, content, &attributes).map(drop)
    }

    /// The owner and group go for all that is in the copy, also what was there before.
    fn hand_over(&self, root: &str) -> Result<()> {
        if self.ownership.owner.is_some() || self.ownership.group.is_some() {
            for path in self.copier.filesystem.below(root, 0)? {
                self.copier.reach(&path, Operation::SetAttributes, &self.ownership)?;
            }
        }
        Ok(())
    }
}
