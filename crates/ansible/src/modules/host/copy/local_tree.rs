//! A folder of this machine, copied to the host.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::{Map, map};

use super::copier::{Copier, joined, means_content};
use crate::modules::Result;
use crate::modules::file_source::Source;
use crate::modules::host::goal::Attributes;
use crate::modules::host::operation::Operation;

pub struct Tree<'a> {
    pub copier: &'a Copier<'a>,
    pub follows_links: bool,
    pub decrypts: bool,
}

/// What is to be at a path of the copy.
enum Part {
    Folder,
    Link { target: String },
    File { original: PathBuf },
}

impl Tree<'_> {
    /// `src` is the folder as the task spells it.
    pub fn copy(&self, src: &str, folder: &Path) -> Result<Map> {
        let dest = joined(&self.copier.destination.dest, "");
        let root = if means_content(src) { dest.clone() } else { joined(&dest, files::file_name(folder)) };
        // All is listed first, since the copy may be inside the folder.
        let parts = self.parts_of(folder, &root, &[])?;
        if !parts.is_empty() {
            self.copier.make_directory(&root)?;
        }
        if let [(path, Part::File { original })] = &parts[..]
            && !original.is_symlink()
        {
            return self.copy_file(original, path);
        }
        for (path, part) in parts {
            self.put(&path, part)?;
        }
        Ok(map! { "dest" => dest, "src" => folder })
    }

    fn copy_file(&self, path: &Path, target: &str) -> Result<Map> {
        self.copier.write(target, Source::of_file(self.copier.call, path, self.decrypts)?)
    }

    fn put(&self, path: &str, part: Part) -> Result<()> {
        match part {
            Part::Folder => self.copier.settle_directory(path),
            Part::File { original } => self.copy_file(&original, path).map(drop),
            Part::Link { target } => {
                let attributes = Attributes { mode: None, ..self.copier.attributes.clone() };
                self.copier.reach(path, Operation::Link { target, symbolic: true }, &attributes).map(drop)
            }
        }
    }

    /// Each with its path in the copy, a folder before its content. `outer` holds the folders on the way here.
    fn parts_of(&self, folder: &Path, target_folder: &str, outer: &[PathBuf]) -> Result<Vec<(String, Part)>> {
        let on_the_way = [outer, folder.canonicalize().ok().as_slice()].concat();
        let mut parts = Vec::new();
        for path in files::list(folder)? {
            let in_copy = joined(target_folder, files::file_name(&path));
            if let Some(target) = self.link_to_keep(&path, &on_the_way) {
                parts.push((in_copy, Part::Link { target }));
            } else if files::is_dir(&path) {
                let content = self.parts_of(&path, &in_copy, &on_the_way)?;
                parts.push((in_copy, Part::Folder));
                parts.extend(content);
            } else {
                parts.push((in_copy, Part::File { original: path }));
            }
        }
        Ok(parts)
    }

    /// A link that leads nowhere, or back up, cannot be followed.
    fn link_to_keep(&self, path: &Path, on_the_way: &[PathBuf]) -> Option<String> {
        let link = path.read_link().ok()?;
        let can_follow = path.canonicalize().is_ok_and(|real| !on_the_way.iter().any(|up| up.starts_with(&real)));
        (!self.follows_links || !can_follow).then(|| link.to_string_lossy().into_owned())
    }
}
