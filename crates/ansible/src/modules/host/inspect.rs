//! Reading a host's files.

use base64::Engine;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::{Entry, Kind};
use super::filesystem::{Detail, Filesystem};
use crate::connection::Command;
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};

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
    /// Only `false` is supported, which is also the default here.
    #[serde(default)]
    get_mime: bool,
    /// Only `false` is supported, which is also the default here.
    #[serde(default)]
    get_attributes: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Algorithm {
    Md5,
    #[default]
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

pub fn stat(call: &ModuleCall<'_>) -> Result<Map> {
    let stat: Stat = call.parse()?;
    if stat.get_mime || stat.get_attributes {
        return Err("`get_mime` and `get_attributes` are not supported".into());
    }
    let detail = if stat.get_checksum { Detail::Checksum } else { Detail::Attributes };
    let filesystem = Filesystem::with_detail(call, detail);
    let given = filesystem.expand(&stat.path)?;
    let path = if stat.follow { filesystem.resolve(&given)? } else { given.clone() };
    let Some(entry) = filesystem.look(&path)? else { return Ok(map! { "stat" => map! { "exists" => false } }) };
    let mut described = describe(&given, &entry);
    described.extend(map! {
        "exists" => true,
        "readable" => entry.access.contains('r'),
        "writeable" => entry.access.contains('w'),
        "executable" => entry.access.contains('x'),
    });
    if entry.kind == Kind::Link {
        described.extend(map! { "lnk_target" => &entry.link_target, "lnk_source" => &entry.real_path });
    }
    if stat.checksum_algorithm == Algorithm::Sha1 && !entry.checksum.is_empty() {
        described.set("checksum", entry.checksum);
    } else if !entry.checksum.is_empty() {
        let program = format!("{:?}sum", stat.checksum_algorithm).to_lowercase();
        let printed = call.host.script(Command::script(r#""$1" < "$2""#, &[&program, &path]))?.stdout_text();
        described.set("checksum", printed.split(' ').next());
    }
    Ok(map! { "stat" => described })
}

pub fn describe(path: &str, entry: &Entry) -> Map {
    let is_of_type = |code: u32| entry.raw_mode >> 12 == code;
    let has = |bit: u32| entry.raw_mode & bit != 0;
    map! {
        "path" => path,
        "mode" => format!("{:04o}", entry.mode()),
        "size" => entry.size,
        "uid" => entry.uid,
        "gid" => entry.gid,
        "pw_name" => &entry.owner,
        "gr_name" => &entry.group,
        "inode" => entry.inode,
        "dev" => entry.device,
        "nlink" => entry.links,
        "isreg" => entry.kind == Kind::File,
        "isdir" => entry.kind == Kind::Directory,
        "islnk" => entry.kind == Kind::Link,
        "atime" => entry.accessed as f64,
        "mtime" => entry.modified as f64,
        "ctime" => entry.changed as f64,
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
    let content = filesystem.read(&path)?.ok_or_else(|| format!("File not found: {path}"))?;
    let text = String::from_utf8_lossy(&content);
    let encoded = Value::from(base64::engine::general_purpose::STANDARD.encode(&content));
    let is_secret = secret::is_secret(&path, &text) || secret::redact(&text) != text;
    let shown = if is_secret { secret::mark(&encoded) } else { encoded };
    Ok(map! { "content" => shown, "source" => path, "encoding" => "base64" })
}
