//! Reading a host's files.

use base64::Engine;
use nix::sys::stat::makedev;
use rackwright_core::value::{Map, MapExt, Value, digest, map, secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Kind};
use super::filesystem::{Detail, Filesystem};
use crate::connection::Command;
use crate::modules::resource::yes;
use crate::modules::{Failure, ModuleCall, Result};

/// Describes a path.
#[derive(Deserialize, JsonSchema)]
pub struct Stat {
    #[serde(alias = "dest", alias = "name")]
    path: String,
    #[serde(default)]
    follow: bool,
    #[serde(default = "yes")]
    get_checksum: bool,
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
    /// Ask `file` for the type and character set.
    #[serde(default = "yes", alias = "mime", alias = "mime_type", alias = "mime-type")]
    get_mime: bool,
    /// Ask `lsattr` for the flags.
    #[serde(default = "yes", alias = "attr", alias = "attributes")]
    get_attributes: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    #[default]
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    /// `None` unless the entry is a file that can be read, and was looked at for its checksum.
    pub fn checksum(self, call: &ModuleCall<'_>, path: &str, entry: &Entry) -> Result<Option<String>> {
        let name = format!("{self:?}").to_lowercase();
        if entry.checksum.is_empty() {
            Ok(None)
        } else if self == Self::Sha1 {
            Ok(Some(entry.checksum.clone()))
        } else if let Some(content) = &entry.content {
            Ok(Some(digest(&name, content)?))
        } else {
            let printed = call.host.script(Command::script(r#""$1sum" < "$2""#, &[&name, path]))?.stdout_text();
            Ok(printed.split(' ').next().map(str::to_owned))
        }
    }
}

/// Ansible's names for the letters of `lsattr`.
const FLAG_NAMES: [(char, &str); 20] = [
    ('A', "noatime"),
    ('a', "append"),
    ('C', "nocow"),
    ('c', "compressed"),
    ('D', "dirsync"),
    ('d', "nodump"),
    ('E', "encrypted"),
    ('e', "extents"),
    ('h', "blocksize"),
    ('I', "indexed"),
    ('i', "immutable"),
    ('j', "journalled"),
    ('N', "inline"),
    ('S', "synchronous"),
    ('s', "zero"),
    ('T', "blockroot"),
    ('t', "notail"),
    ('u', "undelete"),
    ('X', "compressedraw"),
    ('Z', "compresseddirty"),
];

pub fn stat(call: &ModuleCall<'_>) -> Result<Map> {
    let stat: Stat = call.parse()?;
    if stat.path.is_empty() {
        return Ok(map! { "stat" => map! { "exists" => false } });
    }
    let detail = if stat.get_checksum { Detail::Checksum } else { Detail::Attributes };
    let filesystem = Filesystem::with_detail(call, detail);
    let given = filesystem.expand(&stat.path)?;
    let path = if stat.follow { filesystem.resolve(&given)? } else { given.clone() };
    let Some(entry) = filesystem.look(&path).map_err(in_ansibles_words)? else {
        fail_unless_absent(call, &path)?;
        return Ok(map! { "stat" => map! { "exists" => false } });
    };
    let mut described = describe(&given, &entry);
    // A user or group without a name has no such key.
    described.retain(|key, value| value.truthy() || !matches!(key.as_str(), Some("pw_name" | "gr_name")));
    described.extend(map! {
        "exists" => true,
        "readable" => entry.access.contains('r'),
        "writeable" => entry.access.contains('w'),
        "executable" => entry.access.contains('x'),
    });
    if entry.kind == Kind::Link {
        described.extend(map! { "lnk_target" => &entry.link_target, "lnk_source" => &entry.real_path });
    }
    if stat.get_checksum
        && let Some(sum) = stat.checksum_algorithm.checksum(call, &path, &entry)?
    {
        described.set("checksum", sum);
    }
    described.extend(stat.further_details(call, &path, &given)?);
    Ok(map! { "stat" => described })
}

/// To other modules, a path below a plain file is merely absent.
fn fail_unless_absent(call: &ModuleCall<'_>, path: &str) -> Result<()> {
    const BELOW_A_FILE: &str = "Not a directory";
    let ask = Command::script(r#"LC_ALL=C stat -c '' -- "$1""#, &[path]);
    let complaint = call.host.run(Command { leaves_no_process: true, ..ask })?.stderr_text();
    if complaint.trim().ends_with(BELOW_A_FILE) { Err(BELOW_A_FILE.into()) } else { Ok(()) }
}

/// Only the system's reason, such as `Permission denied`.
fn in_ansibles_words(failure: Failure) -> Failure {
    match failure.message.strip_prefix("stat: ").and_then(|complaint| complaint.rsplit_once(": ")) {
        Some((_, reason)) => reason.into(),
        None => failure,
    }
}

impl Stat {
    /// What no other module needs to know. `file` and `lsattr` are asked about the path as it was given.
    fn further_details(&self, call: &ModuleCall<'_>, path: &str, given: &str) -> Result<Map> {
        const ASK: &str = r#"exec 2>/dev/null; case $2 in /*) p=$2;; *) p=./$2;; esac
echo "$(stat -c '%b %o %t %T' -- "$1")"
if [ "$3" = true ]; then echo "$(file -b --mime-type --mime-encoding "$p")"; else echo; fi
[ "$4" = false ] || lsattr -vd "$p""#;
        let arguments = [path, given, &self.get_mime.to_string(), &self.get_attributes.to_string()];
        let printed = call.host.run(Command { leaves_no_process: true, ..Command::script(ASK, &arguments) })?;
        let printed = printed.stdout_text();
        let line = |at: usize| printed.lines().nth(at).unwrap_or_default();
        let number = |at: usize, radix| u64::from_str_radix(line(0).split(' ').nth(at)?, radix).ok();
        let mut details = map! {
            "blocks" => number(0, 10),
            "block_size" => number(1, 10),
            "device_type" => number(2, 16).zip(number(3, 16)).map(|(major, minor)| makedev(major, minor)),
        };
        if self.get_mime {
            let (kind, charset) = line(1).split_once("; charset=").unwrap_or(("unknown", "unknown"));
            details.extend(map! { "mimetype" => kind, "charset" => charset });
        }
        if self.get_attributes {
            let mut words = line(2).split_whitespace();
            let version = words.next();
            let flags = words.next().unwrap_or_default().replace('-', "");
            let name_of = |flag| FLAG_NAMES.iter().find(|(letter, _)| *letter == flag).map(|(_, name)| *name);
            let names: Value = flags.chars().filter_map(name_of).collect();
            details.extend(map! { "version" => version, "attr_flags" => flags, "attributes" => names });
        }
        Ok(details)
    }
}

pub fn describe(path: &str, entry: &Entry) -> Map {
    let is_of_type = |code: u32| entry.raw_mode >> 12 == code;
    let has = |bit: u32| entry.raw_mode & bit != 0;
    let name = |name: &str, id: u64| if name == id.to_string() { String::new() } else { name.to_owned() };
    map! {
        "path" => path,
        "mode" => format!("{:04o}", entry.mode()),
        "size" => entry.size,
        "uid" => entry.uid,
        "gid" => entry.gid,
        "pw_name" => name(&entry.owner, entry.uid),
        "gr_name" => name(&entry.group, entry.gid),
        "inode" => entry.inode,
        "dev" => entry.device,
        "nlink" => entry.links,
        "isreg" => entry.kind == Kind::File,
        "isdir" => entry.kind == Kind::Directory,
        "islnk" => entry.kind == Kind::Link,
        "atime" => entry.accessed,
        "mtime" => entry.modified,
        "ctime" => entry.changed,
        "ischr" => is_of_type(0o02),
        "isblk" => is_of_type(0o06),
        "isfifo" => is_of_type(0o01),
        "issock" => is_of_type(0o14),
        "xoth" => has(0o001),
        "woth" => has(0o002),
        "roth" => has(0o004),
        "xgrp" => has(0o010),
        "wgrp" => has(0o020),
        "rgrp" => has(0o040),
        "xusr" => has(0o100),
        "wusr" => has(0o200),
        "rusr" => has(0o400),
        "isgid" => has(0o2000),
        "isuid" => has(0o4000),
    }
}

/// Reads a file, as Base64.
#[derive(Deserialize, JsonSchema)]
pub struct Slurp {
    #[serde(alias = "path")]
    src: String,
}

pub fn slurp(call: &ModuleCall<'_>) -> Result<Map> {
    let filesystem = Filesystem::new(call);
    let path = filesystem.expand(&call.parse::<Slurp>()?.src)?;
    match filesystem.look_through_link(&path)? {
        Some(entry) if entry.kind == Kind::Directory => {
            return Err(format!("Source is a directory and must be a file: {path}").into());
        }
        Some(entry) if !entry.access.contains('r') => return Err(format!("File is not readable: {path}").into()),
        _ => {}
    }
    let content = filesystem.read(&path)?.ok_or_else(|| format!("File not found: {path}"))?;
    let text = String::from_utf8_lossy(&content);
    let encoded = Value::from(base64::engine::general_purpose::STANDARD.encode(&content));
    let is_secret = secret::is_secret(&path, &text) || secret::redact(&text) != text;
    let shown = if is_secret { secret::mark(&encoded) } else { encoded };
    Ok(map! { "content" => shown, "source" => path, "encoding" => "base64" })
}
