//! A host's files, through short shell scripts. Each change ends by describing the file, which saves a round trip.

use std::cell::RefCell;
use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_clients::Permit;
use rackwright_core::value::{Value, map};
use sha1::{Digest, Sha1};

use crate::connection::Command;
use crate::modules::{ModuleCall, Result};

/// Ansible's own limit for showing a file's difference.
pub const LARGEST_SHOWN: u64 = 104_448;

/// Stands in the place of the checksum, which is then taken here.
const CONTENT_FOLLOWS: &str = "content";

/// Prints five fields that each end in NUL, then the content if the file has at most `$2` bytes.
macro_rules! then_describe {
    ($script:literal) => {
        concat!("set -e; p=$1\n", $script, r#"
s=$(LC_ALL=C stat -c '%f %u %g %s %X %Y %Z %i %d %h %U %G' -- "$p" 2>&1) || case $s in *"No such file"*|*"Not a directory"*) exit 0;; *) echo "$s" >&2; exit 1;; esac
a=; [ -r "$p" ] && a=r; [ -w "$p" ] && a=${a}w; [ -x "$p" ] && a=${a}x
link= real= sum= limit=$2; set -- $s
if [ -L "$p" ]; then link=$(readlink -- "$p"); real=$(readlink -f -- "$p" || :)
elif [ -f "$p" ] && [ -r "$p" ] && [ "$limit" -ge 0 ]; then sum=content; [ "$4" -le "$limit" ] || sum=$(sha1sum < "$p"); fi
printf '%s\0' "$s" "$a" "$link" "$real" "$sum"
[ "$sum" != content ] || exec cat -- "$p""#)
    };
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    File,
    Directory,
    Link,
    Other,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub kind: Kind,
    /// Type and permission bits.
    pub raw_mode: u32,
    pub uid: u64,
    pub gid: u64,
    pub owner: String,
    pub group: String,
    pub size: u64,
    /// Access, modification and change.
    pub times: [i64; 3],
    pub inode: u64,
    pub device: u64,
    pub links: u64,
    /// Some of `rwx`, for the connecting user.
    pub access: String,
    pub link_target: String,
    pub real_path: String,
    pub checksum: String,
    pub content: Option<Vec<u8>>,
}

impl Entry {
    pub fn mode(&self) -> u32 {
        self.raw_mode & 0o7777
    }

    fn parse(output: &[u8]) -> Option<Self> {
        let parts: Vec<&[u8]> = output.splitn(6, |byte| *byte == 0).collect();
        let [stat, access, link_target, real_path, sum] =
            [0, 1, 2, 3, 4].map(|at| parts.get(at).map(|part| String::from_utf8_lossy(part).into_owned()));
        let fields: Vec<&str> = stat.as_ref()?.split(' ').collect();
        let (raw_mode, number) =
            (u32::from_str_radix(fields.first()?, 16).ok()?, |at: usize| fields.get(at)?.parse::<u64>().ok());
        let time = |at: usize| fields.get(at)?.parse::<i64>().ok();
        let sum = sum?.split(' ').next()?.to_owned();
        let content = parts.get(5).filter(|_| sum == CONTENT_FOLLOWS).map(|content| content.to_vec());
        Some(Self {
            kind: match raw_mode >> 12 {
                0o10 => Kind::File,
                0o04 => Kind::Directory,
                0o12 => Kind::Link,
                _ => Kind::Other,
            },
            raw_mode,
            uid: number(1)?,
            gid: number(2)?,
            size: number(3)?,
            times: [time(4)?, time(5)?, time(6)?],
            inode: number(7)?,
            device: number(8)?,
            links: number(9)?,
            owner: (*fields.get(10)?).to_owned(),
            group: fields.get(11..)?.join(" "),
            access: access?,
            link_target: link_target?,
            real_path: real_path?,
            checksum: content.as_deref().map_or(sum, checksum),
            content,
        })
    }

    fn to_planned(&self) -> Value {
        let content = self.content.as_ref().map(|content| BASE64.encode(content));
        let kind = [Kind::File, Kind::Directory, Kind::Link].iter().position(|kind| *kind == self.kind);
        map! { "kind" => kind, "mode" => self.mode(), "owner" => &self.owner, "group" => &self.group, "link" => &self.link_target, "checksum" => &self.checksum, "content" => content }.into()
    }

    fn from_planned(planned: &Value) -> Self {
        let content = planned["content"].as_str().and_then(|content| BASE64.decode(content).ok());
        let kind = [Kind::File, Kind::Directory, Kind::Link]
            .get(planned["kind"].as_int().unwrap_or(3) as usize)
            .copied()
            .unwrap_or(Kind::Other);
        let [owner, group, link_target, checksum] =
            ["owner", "group", "link", "checksum"].map(|key| planned[key].to_string());
        let (raw_mode, size) =
            (planned["mode"].as_int().unwrap_or(0) as u32, content.as_ref().map_or(0, |content| content.len() as u64));
        Self {
            kind,
            raw_mode,
            size,
            owner,
            group,
            real_path: link_target.clone(),
            link_target,
            checksum,
            content,
            access: "rw".into(),
            ..Self::default()
        }
    }
}

pub fn checksum(content: &[u8]) -> String {
    hex::encode(Sha1::digest(content))
}

/// What to do to a path. Mode, owner and group are set along with it.
#[derive(Clone)]
pub enum Operation {
    Write {
        content: Vec<u8>,
        validate: Option<String>,
        backup: Option<String>,
    },
    MakeDirectory,
    Link {
        target: String,
        symbolic: bool,
    },
    /// With the arguments of `touch` for each time to set.
    Touch([Option<String>; 2]),
    SetAttributes,
    Remove,
}

pub struct Filesystem<'a> {
    call: &'a ModuleCall<'a>,
    /// Files up to this size are read whole; -1 spares even the checksum.
    content_limit: i64,
    seen: RefCell<HashMap<String, Option<Entry>>>,
}

impl<'a> Filesystem<'a> {
    pub fn new(call: &'a ModuleCall<'a>) -> Self {
        Self::reading_up_to(call, LARGEST_SHOWN as i64)
    }

    pub fn reading_up_to(call: &'a ModuleCall<'a>, content_limit: i64) -> Self {
        Self { call, content_limit, seen: RefCell::default() }
    }

    /// Expands `~` and `$NAME`, as Ansible does in every path.
    pub fn expand(&self, path: &str) -> Result<String> {
        match path {
            "" => Err("the path is empty".into()),
            _ if path.starts_with('~') || path.contains('$') => {
                Ok(super::command::expand(self.call, &[path.to_owned()])?.concat())
            }
            _ => Ok(path.to_owned()),
        }
    }

    fn key(&self, path: &str) -> String {
        format!("file://{}/{}", self.call.host.name, rackwright_core::files::normalize(path.as_ref()).display())
    }

    /// What an earlier step of the plan leaves at this path, if one touches it.
    pub fn planned(&self, path: &str) -> Option<Option<Entry>> {
        let rehearsal = self.call.rehearsal.as_ref()?;
        let mut above = std::path::Path::new(path)
            .ancestors()
            .skip(1)
            .map(|parent| rehearsal.get(&self.key(&parent.to_string_lossy())));
        let own = rehearsal.get(&self.key(path)).map(|planned| planned.as_ref().map(Entry::from_planned));
        own.or_else(|| above.any(|planned| matches!(planned, Some(None))).then_some(None))
    }

    /// Does not follow a link.
    pub fn look(&self, path: &str) -> Result<Option<Entry>> {
        let known = self.planned(path).or_else(|| self.seen.borrow().get(path).cloned());
        known.map_or_else(|| self.run(self.command(then_describe!(""), path, &[]), path), Ok)
    }

    /// The path that a link leads to, or the path itself.
    pub fn resolve(&self, path: &str) -> Result<String> {
        Ok(self
            .look(path)?
            .filter(|entry| entry.kind == Kind::Link && !entry.real_path.is_empty())
            .map_or(path.to_owned(), |link| link.real_path))
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.look(&self.resolve(path)?)? {
            None => Ok(None),
            Some(Entry { content: Some(content), .. }) => Ok(Some(content)),
            Some(Entry { kind: Kind::Directory, .. }) => Err(format!("Path {path} is a directory !").into()),
            Some(_) => Ok(Some(
                self.call
                    .host
                    .script(Command { prints_file: true, ..Command::script(r#"exec cat -- "$1""#, &[path]) })?
                    .stdout,
            )),
        }
    }

    /// Everything below a folder. `depth` 0 is no limit.
    pub fn below(&self, path: &str, depth: usize) -> Result<Vec<String>> {
        let depth = if depth == 0 { 4096 } else { depth }.to_string();
        let script = r#"case $1 in -*) set -- "./$1" "$2";; esac; [ ! -d "$1" ] || exec find -H "$1" -mindepth 1 -maxdepth "$2" -print0"#;
        let mut paths: Vec<_> = self
            .call
            .host
            .script(Command::script(script, &[path, &depth]))?
            .stdout_text()
            .split_terminator('\0')
            .map(str::to_owned)
            .collect();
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
        let text = |given: &Option<String>| given.clone().unwrap_or_default();
        let (script, more, stdin) = match operation {
            // The new content gets its owner and mode, and is validated, before it takes the file's name.
            Operation::Write { content, validate, backup } => (
                then_describe!(
                    r#"case $p in */*) d=${p%/*}; d=${d:-/};; *) d=.;; esac
[ -d "$d" ] || { echo "Destination directory $d does not exist" >&2; exit 1; }
t=$(mktemp -- "$d/.rackwright-XXXXXX"); trap 'rm -f -- "$t"' EXIT; cat > "$t"
case $(sha1sum < "$t") in "$8"*) ;; *) echo "the content arrived incomplete" >&2; exit 1;; esac
if [ -n "$6" ]; then (eval "$6") >&2 || { echo "failed to validate" >&2; exit 1; }; fi
if [ -f "$p" ] && [ ! -L "$p" ]; then
  o=$(stat -c '%u:%g %a' -- "$p"); chown -- "${o% *}" "$t" 2>/dev/null || :; chmod -- "${o#* }" "$t"
  [ ! -e /sys/fs/selinux/enforce ] || chcon --reference="$p" -- "$t" 2>/dev/null || :
  [ -z "$7" ] || cp -p -- "$p" "$7"
elif [ -z "$3" ]; then chmod -- =rw "$t"; fi
[ -z "$4$5" ] || chown -- "$4${5:+:$5}" "$t"; [ -z "$3" ] || chmod -- "$3" "$t"; mv -f -- "$t" "$p"; trap - EXIT"#
                ),
                vec![text(validate), text(backup), checksum(content)],
                content.clone(),
            ),
            Operation::MakeDirectory => (
                then_describe!(
                    r#"make() { [ -d "$1" ] || { make "$(dirname -- "$1")" "$2" "$3"; mkdir -p -- "$1"; [ -z "$3" ] || chown -- "$3" "$1"; [ -z "$2" ] || chmod "$2" -- "$1"; }; }
if [ -z "$3$4$5" ]; then mkdir -p -- "$p"; else make "$p" "$3" "$4${5:+:$5}"; fi"#
                ),
                Vec::new(),
                Vec::new(),
            ),
            Operation::Link { target, symbolic } => (
                then_describe!(
                    r#"if [ -d "$p" ] && [ ! -L "$p" ]; then rmdir -- "$p"; fi; ln "$7" -- "$6" "$p"; [ -z "$4$5" ] || chown -h -- "$4${5:+:$5}" "$p""#
                ),
                vec![target.clone(), if *symbolic { "-sfn" } else { "-fn" }.into()],
                Vec::new(),
            ),
            Operation::Touch(_) | Operation::SetAttributes => (
                then_describe!(
                    r#"[ -e "$p" ] || [ -L "$p" ] || : > "$p"; [ -z "$6" ] || touch -a $6 -- "$p"; [ -z "$7" ] || touch -m $7 -- "$p"
[ -z "$4$5" ] || chown -h -- "$4${5:+:$5}" "$p"; [ -z "$3" ] || chmod "$3" -- "$p""#
                ),
                if let Operation::Touch(times) = operation { times.iter().map(text).collect() } else { Vec::new() },
                Vec::new(),
            ),
            Operation::Remove => (then_describe!(r#"rm -rf -- "$p""#), Vec::new(), Vec::new()),
        };
        let arguments: Vec<&str> = [mode, owner, group].into_iter().chain(more.iter().map(String::as_str)).collect();
        let leaves_no_process = !matches!(operation, Operation::Write { validate: Some(_), .. });
        self.run(Command { stdin, leaves_no_process, ..self.command(script, path, &arguments) }, path).map(drop)
    }

    fn command(&self, script: &'static str, path: &str, more: &[&str]) -> Command {
        let limit = self.content_limit.to_string();
        Command { leaves_no_process: true, ..Command::script(script, &[&[path, &limit], more].concat()) }
    }

    fn run(&self, command: Command, path: &str) -> Result<Option<Entry>> {
        let output = self.call.host.script(command)?.stdout;
        let unreadable = || format!("cannot read what `stat` says about {path}");
        let entry = (!output.is_empty()).then(|| Entry::parse(&output).ok_or_else(unreadable)).transpose()?;
        self.seen.borrow_mut().insert(path.to_owned(), entry.clone());
        Ok(entry)
    }
}
