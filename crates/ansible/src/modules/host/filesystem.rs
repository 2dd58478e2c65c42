//! A host's files, as one task sees them. A path is looked at once, and in a dry run the planned changes come first.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use rackwright_clients::Permit;
use rackwright_core::files;

use super::entry::{Entry, Kind};
use super::environment::{expand, is_expandable};
use super::operation::{DESCRIBE, Operation};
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
        Self { call, content_limit, seen: RefCell::default() }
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
            return Some(planned.as_ref().map(Entry::from_planned));
        }
        let is_removed = |folder: &Path| matches!(rehearsal.get(&self.key(&folder.to_string_lossy())), Some(None));
        if Path::new(path).ancestors().skip(1).any(is_removed) { Some(None) } else { None }
    }

    /// Does not follow a link.
    pub fn look(&self, path: &str) -> Result<Option<Entry>> {
        let known = self.planned(path).or_else(|| self.seen.borrow().get(path).cloned());
        match known {
            Some(known) => Ok(known),
            None => self.run(self.command(DESCRIBE, path, &[]), path),
        }
    }

    pub fn look_through_link(&self, path: &str) -> Result<Option<Entry>> {
        self.look(&self.resolve(path)?)
    }

    /// Whether it is a folder, or a link to one.
    pub fn is_folder(&self, path: &str) -> Result<bool> {
        Ok(self.look_through_link(path)?.is_some_and(|entry| entry.kind == Kind::Directory))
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
        const LIST: &str = concat!(
            r#"case $1 in -*) set -- "./$1" "$2";; esac; "#,
            r#"[ ! -d "$1" ] || exec find -H "$1" -mindepth 1 -maxdepth "$2" -print0"#
        );
        let depth = if depth == 0 { 4096 } else { depth };
        let listing = self.call.host.script(Command::script(LIST, &[path, &depth.to_string()]))?.stdout_text();
        let mut paths: Vec<_> = listing.split_terminator('\0').map(str::to_owned).collect();
        paths.sort();
        Ok(paths)
    }

    /// `after` is what the path should be like then; empty attributes are left to the host.
    pub fn change(
        &self,
        _: &Permit,
        path: &str,
        operation: &Operation,
        after: Option<&Entry>,
        [mode, owner, group]: [&str; 3],
    ) -> Result<()> {
        if let Some(rehearsal) = &self.call.rehearsal {
            rehearsal.put(self.key(path), after.map(Entry::to_planned));
            return Ok(());
        }
        let (script, own_arguments) = operation.script();
        let mut arguments = vec![mode, owner, group];
        arguments.extend(own_arguments.iter().map(String::as_str));
        let command = Command {
            stdin: operation.stdin(),
            leaves_no_process: !operation.runs_an_authored_command(),
            ..self.command(script, path, &arguments)
        };
        self.run(command, path).map(drop)
    }

    fn command(&self, script: &'static str, path: &str, more: &[&str]) -> Command {
        let limit = self.content_limit.to_string();
        Command { leaves_no_process: true, ..Command::script(script, &[&[path, &limit], more].concat()) }
    }

    /// Runs a script, and remembers how it describes the path.
    fn run(&self, command: Command, path: &str) -> Result<Option<Entry>> {
        let output = self.call.host.script(command)?.stdout;
        let unreadable = || format!("cannot read what `stat` says about {path}");
        let entry = if output.is_empty() { None } else { Some(Entry::parse(&output).ok_or_else(unreadable)?) };
        self.seen.borrow_mut().insert(path.to_owned(), entry.clone());
        Ok(entry)
    }
}
