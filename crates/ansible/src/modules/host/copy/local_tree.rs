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

impl Tree<'_> {
    /// `src` is the folder as the task spells it.
    pub fn copy(&self, src: &str, folder: &Path) -> Result<Map> {
        let dest = joined(&self.copier.destination.dest, "");
        let root = if means_content(src) { dest.clone() } else { joined(&dest, files::file_name(folder)) };
        let entries = files::list(folder)?;
        if !entries.is_empty() {
            self.copier.make_directory(&root)?;
        }
        if let [only] = &entries[..]
            && files::is_file(only)
            && !only.is_symlink()
        {
            return self.copy_file(only, &joined(&root, files::file_name(only)));
        }
        self.copy_content(folder, &root, &[])?;
        Ok(map! { "dest" => dest, "src" => folder })
    }

    fn copy_file(&self, path: &Path, target: &str) -> Result<Map> {
        self.copier.write(target, Source::of_file(self.copier.call, path, self.decrypts)?)
    }

    /// `outer` holds the folders on the way here.
    fn copy_content(&self, folder: &Path, target_folder: &str, outer: &[PathBuf]) -> Result<()> {
        let on_the_way = [outer, folder.canonicalize().ok().as_slice()].concat();
        for path in files::list(folder)? {
            let target = joined(target_folder, files::file_name(&path));
            if let Some(link) = self.link_to_keep(&path, &on_the_way) {
                let attributes = Attributes { mode: None, ..self.copier.attributes.clone() };
                self.copier.reach(&target, Operation::Link { target: link, symbolic: true }, &attributes)?;
            } else if files::is_dir(&path) {
                self.copier.settle_directory(&target)?;
                self.copy_content(&path, &target, &on_the_way)?;
            } else {
                self.copy_file(&path, &target)?;
            }
        }
        Ok(())
    }

    /// A link that leads nowhere, or back up, cannot be followed.
    fn link_to_keep(&self, path: &Path, on_the_way: &[PathBuf]) -> Option<String> {
        let link = path.read_link().ok()?;
        let can_follow = path.canonicalize().is_ok_and(|real| !on_the_way.iter().any(|up| up.starts_with(&real)));
        (!self.follows_links || !can_follow).then(|| link.to_string_lossy().into_owned())
    }
}
