//! Finding files.

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::{Entry, Kind};
use super::filesystem::{Detail, Filesystem};
use super::inspect::describe;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;

const AGE_UNITS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const SIZE_UNITS: [(char, i64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

/// Lists the files in folders that meet every condition given.
#[derive(Deserialize, JsonSchema)]
pub struct Find {
    #[serde(alias = "path", alias = "name")]
    paths: Vec<String>,
    /// Globs for the file's name.
    #[serde(default, alias = "pattern")]
    patterns: Vec<String>,
    #[serde(default, alias = "exclude")]
    excludes: Vec<String>,
    /// `patterns` and `excludes` are regular expressions.
    #[serde(default)]
    use_regex: bool,
    #[serde(default)]
    file_type: FileType,
    #[serde(default)]
    recurse: bool,
    depth: Option<usize>,
    #[serde(default)]
    hidden: bool,
    /// A pattern that a line must start with.
    contains: Option<String>,
    /// At least this old, as `2d`; with a minus, at most.
    age: Option<String>,
    /// At least this big, as `10m`; with a minus, at most.
    size: Option<String>,
    #[serde(default)]
    get_checksum: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FileType {
    Any,
    Directory,
    #[default]
    File,
    Link,
}

pub fn find(call: &ModuleCall<'_>) -> Result<Map> {
    let find: Find = call.parse()?;
    let detail = if find.get_checksum { Detail::Checksum } else { Detail::Attributes };
    let filesystem = Filesystem::with_detail(call, detail);
    let age = Bound::parse(find.age.as_deref(), &AGE_UNITS)?;
    let size = Bound::parse(find.size.as_deref(), &SIZE_UNITS)?;
    let depth = if find.recurse { find.depth.unwrap_or(0) } else { 1 };
    let mut found = Vec::new();
    let mut examined = 0_usize;
    for folder in &find.paths {
        let folder = filesystem.expand(folder)?;
        if !filesystem.is_folder(&folder)? {
            call.journal.warn(format!("Skipped '{folder}' path: it is not a directory"));
        }
        for path in filesystem.below(&folder, depth)? {
            examined += 1;
            if !find.wants_name(files::file_name(path.as_ref()))? {
                continue;
            }
            let Some(entry) = filesystem.look(&path)? else { continue };
            if !find.wants_type(&entry) || !age.admits(jiff::Timestamp::now().as_second() - entry.modified) {
                continue;
            }
            if entry.kind == Kind::File
                && !(size.admits(entry.size as i64) && find.wants_content(&filesystem, &path)?)
            {
                continue;
            }
            let mut described = describe(&path, &entry);
            if find.get_checksum {
                described.set("checksum", entry.checksum);
            }
            found.push(described);
        }
    }
    Ok(map! { "matched" => found.len(), "files" => found, "examined" => examined, "msg" => "All paths examined" })
}

impl Find {
    fn wants_name(&self, name: &str) -> Result<bool> {
        if name.starts_with('.') && !self.hidden {
            return Ok(false);
        }
        let is_included = self.patterns.is_empty() || self.any_matches(&self.patterns, name)?;
        Ok(is_included && !self.any_matches(&self.excludes, name)?)
    }

    /// Tries them all, so that a bad one is an error whatever the name.
    fn any_matches(&self, patterns: &[String], name: &str) -> Result<bool> {
        let mut is_matched = false;
        for pattern in patterns {
            is_matched |= if self.use_regex {
                Pattern::new(pattern)?.matches_start_of(name)?
            } else {
                glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name))
            };
        }
        Ok(is_matched)
    }

    fn wants_type(&self, entry: &Entry) -> bool {
        match self.file_type {
            FileType::Any => true,
            FileType::Directory => entry.kind == Kind::Directory,
            FileType::File => entry.kind == Kind::File,
            FileType::Link => entry.kind == Kind::Link,
        }
    }

    fn wants_content(&self, filesystem: &Filesystem<'_>, path: &str) -> Result<bool> {
        let Some(pattern) = &self.contains else { return Ok(true) };
        let pattern = Pattern::new(pattern)?;
        let content = filesystem.read(path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&content).lines().any(|line| pattern.matches_start_of(line) == Ok(true)))
    }
}

/// On an age or a size.
enum Bound {
    None,
    AtLeast(i64),
    AtMost(i64),
}

impl Bound {
    fn parse(text: Option<&str>, units: &[(char, i64)]) -> Result<Self> {
        let Some(text) = text else { return Ok(Self::None) };
        let lower = text.trim().to_lowercase();
        let (number, scale) =
            units.iter().find_map(|(unit, scale)| Some((lower.strip_suffix(*unit)?, *scale))).unwrap_or((&lower, 1));
        let scaled = number.parse::<i64>().ok().and_then(|number| number.checked_mul(scale));
        let bound = scaled.ok_or_else(|| format!("cannot read {text:?} as an age or a size"))?;
        Ok(if bound < 0 { Self::AtMost(bound.saturating_neg()) } else { Self::AtLeast(bound) })
    }

    fn admits(&self, value: i64) -> bool {
        match *self {
            Self::None => true,
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
        }
    }
}
