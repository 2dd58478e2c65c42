//! Folders, links, and the attributes of any path.

use std::collections::HashSet;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::{Entry, Kind};
use super::filesystem::{Detail, Filesystem};
use super::goal::{Attributes, Goal};
use super::operation::Operation;
use super::permissions::parse_mode_under;
use super::times::Time;
use crate::modules::resource::yes;
use crate::modules::{Failure, ModuleCall, Result};

/// Makes or removes a folder, link or empty file, and sets attributes.
#[derive(Deserialize, JsonSchema)]
pub struct File {
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// Default: what the path is now.
    state: Option<State>,
    /// What a link points to.
    src: Option<String>,
    /// Set the attributes of everything in the folder too.
    #[serde(default)]
    recurse: bool,
    /// Make a link even if its target is missing or a file is in its place.
    #[serde(default)]
    force: bool,
    /// Set the attributes of what a link points to, not of the link.
    #[serde(default = "yes")]
    follow: bool,
    /// `now`, `preserve` or a date. `touch` defaults to `now`, the other states to `preserve`.
    access_time: Option<String>,
    #[serde(default = "usual_time_format")]
    access_time_format: String,
    modification_time: Option<String>,
    #[serde(default = "usual_time_format")]
    modification_time_format: String,
}

fn usual_time_format() -> String {
    "%Y%m%d%H%M.%S".into()
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
    Touch,
}

struct Work<'a> {
    call: &'a ModuleCall<'a>,
    filesystem: &'a Filesystem<'a>,
    wanted: &'a File,
    attributes: Attributes,
}

pub fn file(call: &ModuleCall<'_>) -> Result<Map> {
    let filesystem = Filesystem::with_detail(call, Detail::Attributes);
    reach_state(call, &filesystem).map_err(|mut failure| {
        // A refusal describes the path that it is about.
        let path = failure.result.get("path").or(failure.result.get("dest")).map(Value::to_string);
        if let Some(Ok(Some(entry))) = path.map(|path| filesystem.look(&path)) {
            failure.result.extend(entry.summary());
        }
        failure
    })
}

fn reach_state(call: &ModuleCall<'_>, filesystem: &Filesystem<'_>) -> Result<Map> {
    let wanted: File = call.parse()?;
    let path = filesystem.expand(&wanted.path)?;
    let src = wanted.src.as_deref().filter(|src| !src.is_empty()).map(|src| filesystem.expand(src)).transpose()?;
    let before = filesystem.look(&path)?;
    let state = wanted.state.unwrap_or_else(|| wanted.state_of(before.as_ref()));
    if wanted.recurse && state != State::Directory {
        return Err(refusal(&path, "recurse option requires state to be 'directory'"));
    }
    if src.is_some() && !matches!(state, State::Link | State::Hard) {
        return Err(refusal(&path, "src option requires state to be 'link' or 'hard'"));
    }
    let work = Work { call, filesystem, wanted: &wanted, attributes: wanted.attributes(call, state)? };
    let mut result = match state {
        State::Absent => work.reach(&path, Operation::Remove, "path")?,
        State::Directory => work.directory(&path)?,
        State::File => work.existing_file(&path)?,
        State::Touch => work.touch(&path)?,
        State::Link => work.symbolic_link(&path, src)?,
        State::Hard => work.hard_link(&path, src)?,
    };
    if call.wants_diff {
        result.set("diff", difference(&path, before, filesystem.look(&path)?));
    }
    Ok(result)
}

fn refusal(path: &str, message: impl ToString) -> Failure {
    Failure::with(message, map! { "path" => path })
}

/// A result's `diff`.
fn difference(path: &str, before: Option<Entry>, after: Option<Entry>) -> Map {
    let described = |entry: Option<Entry>| match entry {
        Some(entry) => map! {
            "state" => entry.state_name(),
            "mode" => format!("0{:03o}", entry.mode()),
            "owner" => entry.uid,
            "group" => entry.gid,
        },
        None => map! { "state" => "absent" },
    };
    let (before, after) = (described(before), described(after));
    let side = |own: &Map, other: &Map| {
        let mut shown = map! { "path" => path };
        shown.extend(own.clone().into_iter().filter(|(key, value)| other.get(key).is_some_and(|it| it != value)));
        Value::from(shown)
    };
    map! { "before" => side(&before, &after), "after" => side(&after, &before) }
}

impl File {
    fn state_of(&self, now: Option<&Entry>) -> State {
        match now.map(|entry| entry.kind) {
            Some(Kind::Directory) => State::Directory,
            Some(Kind::Link) => State::Link,
            Some(Kind::File) if now.is_some_and(|entry| entry.links > 1) => State::Hard,
            None if self.recurse => State::Directory,
            _ => State::File,
        }
    }

    fn attributes(&self, call: &ModuleCall<'_>, state: State) -> Result<Attributes> {
        let default = if state == State::Touch { "now" } else { "preserve" };
        let time = |given: &Option<String>, format| Time::read(call, given.as_deref().unwrap_or(default), format);
        Ok(Attributes {
            accessed: time(&self.access_time, &self.access_time_format)?,
            modified: time(&self.modification_time, &self.modification_time_format)?,
            ..call.parse()?
        })
    }
}

impl Work<'_> {
    /// The result has the path under `key`.
    fn reach(&self, path: &str, operation: Operation, key: &str) -> Result<Map> {
        let mut result = Goal::new(self.call, self.filesystem, path, operation, &self.attributes).reach()?;
        result.set(key, path);
        Ok(result)
    }

    fn followed(&self, path: &str) -> Result<String> {
        if self.wanted.follow { self.filesystem.resolve(path) } else { Ok(path.to_owned()) }
    }

    fn existing_file(&self, path: &str) -> Result<Map> {
        let path = self.followed(path)?;
        let state = self.filesystem.look(&path)?.as_ref().map_or("absent", Entry::state_name);
        if state != "file" {
            let message = format!("file ({path}) is {state}, cannot continue");
            return Err(Failure::with(message, map! { "path" => path, "state" => state }));
        }
        self.reach(&path, Operation::SetAttributes, "path")
    }

    fn touch(&self, path: &str) -> Result<Map> {
        let target = self.followed(path)?;
        if target != path && self.call.rehearsal.is_none() && self.filesystem.look(&target)?.is_none() {
            return Err(refusal(path, format!("{path} leads to {target}, which does not exist")));
        }
        let mut result = self.reach(&target, Operation::Touch, "dest")?;
        if target != path {
            result.extend(self.filesystem.look(path)?.as_ref().map(Entry::summary).unwrap_or_default());
            result.set("dest", path);
        }
        Ok(result)
    }

    fn directory(&self, path: &str) -> Result<Map> {
        let path = self.followed(path)?;
        let result = self.reach(&path, Operation::MakeDirectory, "path")?;
        if self.wanted.recurse {
            self.set_below(&path, &mut HashSet::new())?;
        }
        Ok(result)
    }

    /// A folder gets its attributes before it is listed, since they may be what opens it. `followed` holds the targets
    /// of links so far, since links can form a circle.
    fn set_below(&self, folder: &str, followed: &mut HashSet<String>) -> Result<()> {
        for path in self.filesystem.below(folder, 1)? {
            self.reach(&path, Operation::SetAttributes, "path")?;
            let target = self.followed(&path)?;
            let Some(entry) = self.filesystem.look(&target)? else { continue };
            if target != path {
                if !followed.insert(target.clone()) {
                    continue;
                }
                self.reach(&target, Operation::SetAttributes, "path")?;
            }
            if entry.kind == Kind::Directory {
                self.set_below(&target, followed)?;
            }
        }
        Ok(())
    }

    fn symbolic_link(&self, path: &str, src: Option<String>) -> Result<Map> {
        let now = self.filesystem.look(path)?;
        let present_target = now.as_ref().filter(|now| now.kind == Kind::Link).map(|now| now.link_target.clone());
        let target = src.clone().or(present_target).ok_or("src is required for creating new symlinks")?;
        let beside = files::parent(path.as_ref()).join(&target).to_string_lossy().into_owned();
        if src.is_some() && !self.wanted.force && self.filesystem.look_through_link(&beside)?.is_none() {
            let advice = "use 'force=yes' if you really want to create the link";
            return Err(refusal(path, format!("src file does not exist, {advice}: {beside}")));
        }
        if let Some(now) = now.filter(|now| now.kind != Kind::Link) {
            if !self.wanted.force {
                let state = now.state_name();
                return Err(refusal(path, format!("refusing to convert from {state} to symlink for {path}")));
            }
            if !self.filesystem.below(path, 1)?.is_empty() {
                return Err(refusal(path, format!("the directory {path} is not empty, refusing to convert it")));
            }
        }

        let link = Operation::Link { target: target.clone(), symbolic: true };
        let of_link = if self.wanted.follow { &Attributes::default() } else { &self.attributes };
        let mut result = Goal::new(self.call, self.filesystem, path, link, of_link).reach()?;
        let real_path = self.filesystem.resolve(path)?;
        if self.filesystem.look(&real_path)?.is_none() {
            result.clear();
            if self.wanted.follow && self.call.rehearsal.is_none() {
                self.call.journal.warn(format!("{path} leads nowhere, so no attributes are set: use `follow: false`"));
            }
        } else if self.wanted.follow {
            self.reach(&real_path, Operation::SetAttributes, "dest")?;
        }
        result.extend(map! { "dest" => path, "src" => target });
        Ok(result)
    }

    fn hard_link(&self, path: &str, src: Option<String>) -> Result<Map> {
        let Some(src) = src else {
            if self.filesystem.look(path)?.is_some_and(|now| now.kind == Kind::File && now.links > 1) {
                return self.reach(path, Operation::SetAttributes, "dest");
            }
            return Err("src is required for creating new hardlinks".into());
        };
        let inside = format!("{}/{}", path.trim_end_matches('/'), files::file_name(src.as_ref()));
        let path = if self.filesystem.is_folder(path)? { &inside } else { path };
        let refused = |message: &str| Err(Failure::with(message, map! { "dest" => path, "src" => &src }));
        let target = self.followed(&src)?;
        let Some(original) = self.filesystem.look(&target)? else { return refused("src does not exist") };
        let operation = match self.filesystem.look(path)? {
            Some(now) if (now.device, now.inode) == (original.device, original.inode) => Operation::SetAttributes,
            Some(now) if now.kind != Kind::Link && !self.wanted.force => {
                let what = if now.links > 1 { "different hard link" } else { "file" };
                return refused(&format!("Cannot link, {what} exists at destination"));
            }
            _ => Operation::Link { target, symbolic: false },
        };
        let mut result = self.reach_hard_link(path, operation, &original)?;
        result.extend(map! { "dest" => path, "src" => src });
        Ok(result)
    }

    /// The link shares the original's mode, which a symbolic `mode` starts from.
    fn reach_hard_link(&self, path: &str, operation: Operation, original: &Entry) -> Result<Map> {
        let mode = self.attributes.mode.as_ref().map(|mode| parse_mode_under(self.filesystem.umask(), mode, original));
        let attributes = Attributes { mode: mode.transpose()?.map(Value::from), ..self.attributes.clone() };
        Goal::new(self.call, self.filesystem, path, operation, &attributes).reach()
    }
}
