//! A host's files, as one task sees them. A path is looked at once, and in a dry run the planned changes come first.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use rackwright_clients::Permit;
use rackwright_core::files;

use super::entry::{Entry, Kind};
use super::environment::{expand, is_expandable};
use super::operation::{DESCRIBE, Operation, Settings, failure_of};
use super::permissions::USUAL_UMASK;
use crate::connection::Command;
use crate::modules::file_source::LARGEST_SHOWN;
use crate::modules::{ModuleCall, Result};

/// How much a look at a file brings.
pub enum Detail {
    Attributes,
    Checksum,
    /// The content too, if it is small enough to show.
    Content,
}

pub struct Filesystem<'a> {
    call: &'a ModuleCall<'a>,
    /// Files up to this size are read whole; -1 spares even the checksum.
    content_limit: i64,
    seen: RefCell<HashMap<String, Option<Entry>>>,
    umask: Cell<u32>,
}

/// What is below a folder.
pub struct Listing {
    pub paths: Vec<String>,
    /// What `find` said of the parts that it could not read, a line for each.
    pub complaints: String,
}

impl<'a> Filesystem<'a> {
    pub fn new(call: &'a ModuleCall<'a>) -> Self {
        Self::with_detail(call, Detail::Content)
    }

    pub fn with_detail(call: &'a ModuleCall<'a>, detail: Detail) -> Self {
        let content_limit = match detail {
            Detail::Attributes => -1,
            Detail::Checksum => 0,
            Detail::Content => LARGEST_SHOWN as i64,
        };
        Self { call, content_limit, seen: RefCell::default(), umask: Cell::new(USUAL_UMASK) }
    }

    /// The host's, once a path has been looked at.
    pub fn umask(&self) -> u32 {
        self.umask.get()
    }

    /// For a path that something else has changed.
    pub fn forget(&self, path: &str) {
        self.seen.borrow_mut().remove(path);
    }

    /// Expands `~` and `$NAME`, as Ansible does in every path.
    pub fn expand(&self, path: &str) -> Result<String> {
        if path.is_empty() {
            return Err("the path is empty".into());
        }
        if !is_expandable(path) {
            return Ok(path.to_owned());
        }
        Ok(expand(self.call, &[path.to_owned()])?.concat())
    }

    fn key(&self, path: &str) -> String {
        format!("file://{}/{}", self.call.host.name, files::normalize(path.as_ref()).display())
    }

    /// What an earlier step of the plan leaves at this path, if one touches it.
    pub fn planned(&self, path: &str) -> Option<Option<Entry>> {
        let rehearsal = self.call.rehearsal.as_ref()?;
        if let Some(planned) = rehearsal.get(&self.key(path)) {
            return Some(planned.as_ref().map(|planned| Entry::from_planned(path, planned)));
        }
        let is_removed = |folder: &Path| matches!(rehearsal.get(&self.key(&folder.to_string_lossy())), Some(None));
        if Path::new(path).ancestors().skip(1).any(is_removed) { Some(None) } else { None }
    }

    /// Does not follow a link.
    pub fn look(&self, path: &str) -> Result<Option<Entry>> {
        let known = self.planned(path).or_else(|| self.seen.borrow().get(path).cloned());
        match known {
            Some(known) => Ok(known),
            None => self.run(self.command(DESCRIBE, path, &Settings::default(), &[]), path),
        }
    }

    pub fn look_through_link(&self, path: &str) -> Result<Option<Entry>> {
        self.look(&self.resolve(path)?)
    }

    /// Whether it is a folder, or a link to one.
    pub fn is_folder(&self, path: &str) -> Result<bool> {
        Ok(self.look_through_link(path)?.is_some_and(|entry| entry.kind == Kind::Directory))
    }

    /// Fails a dry run if the nearest thing above an absent path is no folder. A real write finds that out by itself.
    pub fn refuse_below_file(&self, path: &str) -> Result<()> {
        if self.call.rehearsal.is_none() {
            return Ok(());
        }
        let ancestors = Path::new(path).ancestors().skip(1).map(Path::to_string_lossy);
        for above in ancestors.filter(|above| !above.is_empty()) {
            match self.look_through_link(&above)? {
                None => continue,
                Some(entry) if entry.kind == Kind::Directory => break,
                Some(_) => return Err(format!("Not a directory: {above}").into()),
            }
        }
        Ok(())
    }

    /// The path that a link leads to, or the path itself.
    pub fn resolve(&self, path: &str) -> Result<String> {
        match self.look(path)? {
            Some(entry) if entry.kind == Kind::Link && !entry.real_path.is_empty() => Ok(entry.real_path),
            _ => Ok(path.to_owned()),
        }
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.look_through_link(path)? {
            None => Ok(None),
            Some(Entry { content: Some(content), .. }) => Ok(Some(content)),
            Some(Entry { kind: Kind::Directory, .. }) => Err(format!("Path {path} is a directory !").into()),
            Some(_) => {
                let command = Command { prints_file: true, ..Command::script(r#"exec cat -- "$1""#, &[path]) };
                Ok(Some(self.call.host.script(command)?.stdout))
            }
        }
    }

    /// Everything below a folder. `depth` 0 is no limit.
    pub fn below(&self, path: &str, depth: usize) -> Result<Vec<String>> {
        let listing = self.list(path, depth, false)?;
        if listing.complaints.is_empty() { Ok(listing.paths) } else { Err(listing.complaints.into()) }
    }

    /// As much as can be read below a folder, each folder before its content.
    pub fn list(&self, path: &str, depth: usize, follows_links: bool) -> Result<Listing> {
        const LIST: &str = concat!(
            r#"p=$1; case $p in -*) p=./$p;; esac; export LC_ALL=C; "#,
            r#"[ ! -d "$p" ] || exec find "$3" "$p" -mindepth 1 -maxdepth "$2" -print0"#
        );
        let depth = if depth == 0 { 4096 } else { depth };
        let links = if follows_links { "-L" } else { "-H" };
        let output = self.call.host.run(Command::script(LIST, &[path, &depth.to_string(), links]))?;
        let mut paths: Vec<_> = output.stdout_text().split_terminator('\0').map(str::to_owned).collect();
        paths.sort();
        let complaints = if output.status == 0 { String::new() } else { output.stderr_text().trim().to_owned() };
        Ok(Listing { paths, complaints })
    }

    /// `after` is what the path should be like then.
    pub fn change(
        &self,
        _: &Permit,
        path: &str,
        operation: &Operation,
        after: Option<&Entry>,
        settings: &Settings,
    ) -> Result<()> {
        if let Some(rehearsal) = &self.call.rehearsal {
            rehearsal.put(self.key(path), after.map(Entry::to_planned));
            return Ok(());
        }
        let (script, own_arguments) = operation.script();
        let command = Command {
            stdin: operation.stdin(),
            leaves_no_process: !operation.runs_an_authored_command(),
            ..self.command(script, path, settings, &own_arguments)
        };
        self.run(command, path).map(drop)
    }

    fn command(&self, script: &'static str, path: &str, settings: &Settings, more: &[String]) -> Command {
        let limit = self.content_limit.to_string();
        let Settings { mode, owner, group, accessed, modified } = settings;
        let mut arguments = vec![path, &limit, mode, owner, group, accessed, modified];
        arguments.extend(more.iter().map(String::as_str));
        Command { leaves_no_process: true, ..Command::script(script, &arguments) }
    }

    /// Runs a script, and remembers how it describes the path.
    fn run(&self, command: Command, path: &str) -> Result<Option<Entry>> {
        let output = self.call.host.run(command)?;
        if output.status != 0 {
            return Err(failure_of(&output));
        }
        let unreadable = || format!("cannot read what `stat` says about {path}");
        let (umask, described) = split_off_umask(&output.stdout).ok_or_else(unreadable)?;
        self.umask.set(umask);
        let entry = if described.is_empty() { None } else { Some(Entry::parse(described).ok_or_else(unreadable)?) };
        self.seen.borrow_mut().insert(path.to_owned(), entry.clone());
        Ok(entry)
    }
}

fn split_off_umask(output: &[u8]) -> Option<(u32, &[u8])> {
    let mut parts = output.splitn(2, |byte| *byte == b'\n');
    let umask = u32::from_str_radix(str::from_utf8(parts.next()?).ok()?, 8).ok()?;
    Some((umask, parts.next()?))
}
