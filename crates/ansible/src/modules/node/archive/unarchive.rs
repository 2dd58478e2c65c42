//! `unarchive`.

use std::collections::BTreeSet;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attributes::Adjustments;
use super::tools::{Archive, Aspect, Choice};
use crate::modules::file_source::Source;
use crate::modules::host::{Attributes, Detail, Filesystem};
use crate::modules::node::files::Files;
use crate::modules::node::object::{HostObject, reach};
use crate::modules::node::program::Program;
use crate::modules::node::scratch::{Scratch, is_url};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};

/// A plan names no more of an archive's files than this.
const MOST_NAMED: usize = 20;

/// Unpacks a zip or tar file into a folder on the host, if any of its files differs there.
#[derive(Deserialize, JsonSchema)]
pub struct Unarchive {
    /// With `remote_src`, a path on the host or a URL.
    src: String,
    /// A folder that exists.
    dest: String,
    remote_src: Option<bool>,
    /// The opposite of `remote_src`.
    copy: Option<bool>,
    /// Skip the task if this path exists.
    creates: Option<String>,
    /// Give the members' names as `files`.
    #[serde(default)]
    list_files: bool,
    /// Leave a file that is newer than its member.
    #[serde(default)]
    keep_newer: bool,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    /// For tar or unzip, such as `--strip-components=1`.
    #[serde(default)]
    extra_opts: Vec<String>,
    #[serde(default = "yes")]
    validate_certs: bool,
    #[serde(default = "yes")]
    decrypt: bool,
    /// It has no effect: the host's programs choose their buffers.
    #[serde(rename = "io_buffer_size")]
    _io_buffer_size: Option<u64>,
}

struct Unpacking<'a> {
    wanted: &'a Unarchive,
    attributes: Attributes,
    archive: &'a Archive<'a>,
    folder: &'a str,
    scratch: &'a Scratch<'a>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Outstanding {
    to_unpack: Vec<String>,
    /// Their content is right, but not their mode or owner.
    to_adjust: Vec<String>,
}

pub fn unarchive(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Unarchive = call.parse()?;
    if !wanted.include.is_empty() && !wanted.exclude.is_empty() {
        return Err("parameters are mutually exclusive: include|exclude".into());
    }
    let filesystem = Filesystem::with_detail(call, Detail::Attributes);
    if let Some(creates) = wanted.creates.as_ref().filter(|path| !path.is_empty())
        && filesystem.look(&filesystem.expand(creates)?)?.is_some()
    {
        return Ok(map! { "skipped" => true, "msg" => format!("skipped, since {creates} exists") });
    }
    let folder = filesystem.expand(&wanted.dest)?;
    if !filesystem.is_folder(&folder)? {
        return Err(format!("dest '{folder}' must be an existing dir").into());
    }
    let scratch = Scratch::new(call)?;
    let path = wanted.bring_to_host(call, &filesystem, &scratch)?;
    let Unarchive { include, exclude, extra_opts, keep_newer, .. } = &wanted;
    let archive = Archive::open(call, &path, Choice { include, exclude, extra_opts, keep_newer: *keep_newer })?;
    let attributes = call.parse()?;
    reach(call, &Unpacking { wanted: &wanted, attributes, archive: &archive, folder: &folder, scratch: &scratch })?;

    let mut result = map! { "handler" => archive.format, "dest" => &folder, "src" => &wanted.src };
    result.extend(Files::new(call).describe(&folder)?);
    if wanted.list_files {
        result.set("files", archive.members.clone());
    }
    Ok(result)
}

impl Unarchive {
    /// Gives the archive's path there.
    fn bring_to_host(
        &self,
        call: &ModuleCall<'_>,
        filesystem: &Filesystem<'_>,
        scratch: &Scratch<'_>,
    ) -> Result<String> {
        let is_remote = match (self.remote_src, self.copy) {
            (Some(_), Some(_)) => return Err("parameters are mutually exclusive: ('copy', 'remote_src')".into()),
            (remote_src, copy) => remote_src == Some(true) || copy == Some(false),
        };
        match (is_remote, is_url(&self.src)) {
            (true, true) => scratch.download("archive", &self.src, self.validate_certs),
            (false, true) => Err("a URL as `src` is only supported when remote_src is True".into()),
            (false, false) => {
                let path = files::find_or_explain(call.templar.search_path, "files", &self.src)?;
                scratch.put("archive", Source::of_file(call, &path, self.decrypt)?.bytes)
            }
            (true, false) => {
                let path = filesystem.expand(&self.src)?;
                let entry = filesystem.look_through_link(&path)?;
                match entry.ok_or_else(|| format!("Source '{path}' does not exist"))?.content {
                    // An earlier step of the plan writes it.
                    Some(content) => scratch.put("archive", content),
                    None if path.starts_with('/') => Ok(path),
                    None => Ok(format!("./{path}")),
                }
            }
        }
    }
}

impl Unpacking<'_> {
    fn differing(&self, call: &ModuleCall<'_>) -> Result<BTreeSet<String>> {
        // In a plan the folder may be yet to come, and then holds nothing.
        let is_there = Program::new("test").args(["-d", self.folder]).succeeds(call)?;
        let folder = if is_there { self.folder.to_owned() } else { self.scratch.folder("empty")? };
        let mut differences = self.archive.differences(&folder, self.scratch)?;
        // Only root gives files the archive's owners.
        let is_root = Program::new("id").arg("-u").text(call)? == "0";
        differences.retain(|difference| match difference.aspect {
            Aspect::Content => true,
            Aspect::Mode => self.attributes.mode.is_none(),
            Aspect::Owner => is_root && self.attributes.owner.is_none(),
            Aspect::Group => is_root && self.attributes.group.is_none(),
        });
        Ok(differences.into_iter().map(|difference| difference.name).collect())
    }

    fn adjustments(&self, call: &ModuleCall<'_>) -> Result<Adjustments> {
        Adjustments::find(call, self.folder, &self.archive.members, &self.attributes)
    }
}

fn abridged(names: BTreeSet<String>) -> Vec<String> {
    let more = (names.len() > MOST_NAMED).then(|| format!("and {} more", names.len() - MOST_NAMED));
    names.into_iter().take(MOST_NAMED).chain(more).collect()
}

impl HostObject for Unpacking<'_> {
    type State = Outstanding;
    const KIND: &'static str = "archive";
    /// `keep_newer` and the umask leave differences.
    const IS_READ_BACK: bool = false;

    fn name(&self) -> String {
        format!("{} in {}", self.wanted.src, self.folder)
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Outstanding>> {
        let to_unpack = abridged(self.differing(call)?);
        let to_adjust = if to_unpack.is_empty() { abridged(self.adjustments(call)?.names()) } else { Vec::new() };
        Ok(Some(Outstanding { to_unpack, to_adjust }))
    }

    fn wanted(&self, _: Option<&Outstanding>) -> Option<Outstanding> {
        Some(Outstanding::default())
    }

    fn change(&self, call: &ModuleCall<'_>, now: Option<&Outstanding>, _: Option<&Outstanding>) -> Result<()> {
        if now.is_some_and(|now| !now.to_unpack.is_empty()) {
            self.archive.extract(self.folder)?;
        }
        self.adjustments(call)?.make(call, self.folder, &self.attributes)
    }
}
