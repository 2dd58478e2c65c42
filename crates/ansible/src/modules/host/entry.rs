//! What is known of one path on a host: from the host's own description, or from an earlier step of a plan.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};

use crate::modules::file_source::checksum;

/// Stands in the place of the checksum, which is then taken here.
const CONTENT_FOLLOWS: &str = "content";

/// What `stat` calls a user or group that has only a number.
const NAMELESS: &str = "UNKNOWN";

/// A plan keeps a kind as its position here.
const PLANNED_KINDS: [Kind; 3] = [Kind::File, Kind::Directory, Kind::Link];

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
    /// In seconds since 1970, as are the next two.
    pub accessed: f64,
    pub modified: f64,
    pub changed: f64,
    pub inode: u64,
    pub device: u64,
    pub links: u64,
    /// Some of `rwx`, for the connecting user.
    pub access: String,
    pub link_target: String,
    pub real_path: String,
    /// SELinux's, where that is on.
    pub context: String,
    pub checksum: String,
    pub content: Option<Vec<u8>>,
}

impl Entry {
    pub fn mode(&self) -> u32 {
        self.raw_mode & 0o7777
    }

    /// Ansible's word for its kind.
    pub fn state_name(&self) -> &'static str {
        match self.kind {
            Kind::Directory => "directory",
            Kind::Link => "link",
            Kind::File | Kind::Other => "file",
        }
    }

    /// As the results of Ansible's file modules describe a path.
    pub fn summary(&self) -> Map {
        let is_hard_link = self.kind == Kind::File && self.links > 1;
        let mut summary = map! {
            "state" => if is_hard_link { "hard" } else { self.state_name() },
            "mode" => format!("0{:03o}", self.mode()),
            "size" => self.size,
            "owner" => &self.owner,
            "group" => &self.group,
            "uid" => self.uid,
            "gid" => self.gid,
        };
        if !self.context.is_empty() {
            summary.set("secontext", &self.context);
        }
        summary
    }

    /// Reads what the scripts of [`super::operation`] print.
    pub fn parse(output: &[u8]) -> Option<Self> {
        let mut parts = output.splitn(7, |byte| *byte == 0);
        let mut next_text = || parts.next().map(|part| String::from_utf8_lossy(part).into_owned());
        let stat = next_text()?;
        let access = next_text()?;
        let link_target = next_text()?;
        let real_path = next_text()?;
        let context = next_text()?;
        let sum = next_text()?.split(' ').next()?.to_owned();
        let content = if sum == CONTENT_FOLLOWS { parts.next().map(<[u8]>::to_vec) } else { None };

        let fields: Vec<&str> = stat.split(' ').collect();
        let raw_mode = u32::from_str_radix(fields.first()?, 16).ok()?;
        let number = |at: usize| fields.get(at)?.parse::<u64>().ok();
        let time = |at: usize| fields.get(at)?.parse::<f64>().ok();
        let name_or_number = |name: String, id: u64| if name == NAMELESS { id.to_string() } else { name };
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
            accessed: time(4)?,
            modified: time(5)?,
            changed: time(6)?,
            inode: number(7)?,
            device: number(8)?,
            links: number(9)?,
            owner: name_or_number((*fields.get(10)?).to_owned(), number(1)?),
            group: name_or_number(fields.get(11..)?.join(" "), number(2)?),
            access,
            link_target,
            real_path,
            context,
            checksum: content.as_deref().map_or(sum, checksum),
            content,
        })
    }

    pub fn to_planned(&self) -> Value {
        Value::from(map! {
            "kind" => PLANNED_KINDS.iter().position(|kind| *kind == self.kind),
            "mode" => self.mode(),
            "owner" => &self.owner,
            "group" => &self.group,
            "link" => &self.link_target,
            "checksum" => &self.checksum,
            "content" => self.content.as_ref().map(|content| BASE64.encode(content)),
        })
    }

    pub fn from_planned(path: &str, planned: &Value) -> Self {
        let target = files::parent(path.as_ref()).join(planned["link"].to_string());
        let content = planned["content"].as_str().and_then(|content| BASE64.decode(content).ok());
        let kind = planned["kind"].as_int().and_then(|at| PLANNED_KINDS.get(at as usize));
        Self {
            kind: kind.copied().unwrap_or(Kind::Other),
            raw_mode: planned["mode"].as_int().unwrap_or(0) as u32,
            size: content.as_ref().map_or(0, |content| content.len() as u64),
            owner: planned["owner"].to_string(),
            group: planned["group"].to_string(),
            real_path: files::normalize(&target).to_string_lossy().into_owned(),
            link_target: planned["link"].to_string(),
            checksum: planned["checksum"].to_string(),
            content,
            access: "rw".into(),
            ..Self::default()
        }
    }
}
