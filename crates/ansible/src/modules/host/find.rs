//! Finding files.

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Kind};
use super::filesystem::{Detail, Filesystem};
use super::inspect::{Algorithm, describe};
use super::permissions::parse_mode;
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;
use crate::text_encoding::Codec;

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
    /// `contains` may match anywhere in the file.
    #[serde(default)]
    read_whole_file: bool,
    /// Of the files that `contains` searches.
    encoding: Option<String>,
    /// Go into folders that links point to.
    #[serde(default)]
    follow: bool,
    /// Octal or symbolic, as text.
    mode: Option<Value>,
    /// Without this, one bit in common with `mode` is enough.
    #[serde(default = "yes")]
    exact_mode: bool,
    /// Stop after so many matches.
    limit: Option<i64>,
    #[serde(default)]
    age_stamp: Stamp,
    /// At least this old, as `2d`; with a minus, at most.
    age: Option<String>,
    /// At least this big, as `10m`; with a minus, at most.
    size: Option<String>,
    #[serde(default)]
    get_checksum: bool,
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Stamp {
    Atime,
    Ctime,
    #[default]
    Mtime,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FileType {
    Any,
    Directory,
    #[default]
    File,
    Link,
}

struct Search<'a> {
    call: &'a ModuleCall<'a>,
    filesystem: Filesystem<'a>,
    wanted: &'a Find,
    age: Bound,
    size: Bound,
    mode: Option<u32>,
    limit: usize,
    found: Vec<Map>,
    examined: usize,
    /// Why, by path.
    skipped: Map,
}

pub fn find(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Find = call.parse()?;
    let detail = if wanted.get_checksum { Detail::Checksum } else { Detail::Attributes };
    let mut search = Search {
        call,
        filesystem: Filesystem::with_detail(call, detail),
        wanted: &wanted,
        age: Bound::parse(wanted.age.as_deref(), &AGE_UNITS)?,
        size: Bound::parse(wanted.size.as_deref(), &SIZE_UNITS)?,
        mode: wanted.mode_bits()?,
        limit: match wanted.limit {
            Some(limit) if limit <= 0 => return Err(format!("limit cannot be {limit} (use None for unlimited)").into()),
            limit => limit.map_or(usize::MAX, |limit| limit as usize),
        },
        found: Vec::new(),
        examined: 0,
        skipped: Map::new(),
    };
    let mut has_missed_a_folder = false;
    for folder in &wanted.paths {
        let folder = search.filesystem.expand(folder)?;
        if search.filesystem.is_folder(&folder)? {
            search.go_through(&folder)?;
            continue;
        }
        let why = format!("'{folder}' is not a directory");
        call.journal.warn(format!("Skipped '{folder}' path due to this access issue: {why}"));
        search.skipped.set(&folder, why);
        has_missed_a_folder = true;
    }
    let message = if has_missed_a_folder {
        "Not all paths examined, check warnings for details"
    } else if search.found.len() == search.limit {
        "Limit of matches reached"
    } else {
        "All paths examined"
    };
    Ok(map! {
        "matched" => search.found.len(),
        "files" => search.found,
        "examined" => search.examined,
        "skipped_paths" => search.skipped,
        "msg" => message,
    })
}

impl Search<'_> {
    fn go_through(&mut self, folder: &str) -> Result<()> {
        let depth = if self.wanted.recurse { self.wanted.depth.unwrap_or(0) } else { 1 };
        let mut listing = self.filesystem.list(folder, depth, self.wanted.follow)?;
        for complaint in listing.complaints.lines() {
            let path = complaint.split('\'').nth(1).unwrap_or(folder);
            self.skipped.set(path, complaint.trim_start_matches("find: "));
        }
        self.examined += listing.paths.len();
        // A folder's own entries come before those of its folders, which tells what `limit` keeps.
        listing.paths.sort_by_cached_key(|path| files::parent(path.as_ref()).to_owned());
        for path in listing.paths {
            if self.found.len() == self.limit {
                break;
            }
            let path = files::normalize(path.as_ref()).to_string_lossy().into_owned();
            if self.wanted.wants_name(files::file_name(path.as_ref()))?
                && let Some(entry) = self.filesystem.look(&path)?
                && self.wants(&path, &entry)?
            {
                let mut described = describe(&path, &entry);
                if self.wanted.get_checksum
                    && let Some(sum) = self.wanted.checksum_algorithm.checksum(self.call, &path, &entry)?
                {
                    described.set("checksum", sum);
                }
                self.found.push(described);
            }
        }
        Ok(())
    }

    fn wants(&self, path: &str, entry: &Entry) -> Result<bool> {
        let stamp = match self.wanted.age_stamp {
            Stamp::Atime => entry.accessed,
            Stamp::Ctime => entry.changed,
            Stamp::Mtime => entry.modified,
        };
        let age = jiff::Timestamp::now().as_second() - stamp as i64;
        let has_mode = |mode| if self.wanted.exact_mode { entry.mode() == mode } else { entry.mode() & mode != 0 };
        Ok(self.wanted.wants_type(entry)
            && self.age.admits(age)
            && self.mode.is_none_or(has_mode)
            && (entry.kind != Kind::File || self.size.admits(entry.size as i64))
            && self.wants_content(path, entry)?)
    }

    /// Only a search for files looks into them.
    fn wants_content(&self, path: &str, entry: &Entry) -> Result<bool> {
        let Find { contains: Some(pattern), file_type: FileType::File, encoding, .. } = self.wanted else {
            return Ok(true);
        };
        let pattern = Pattern::new(pattern)?;
        if !entry.access.contains('r') {
            return Ok(false);
        }
        let codec = Codec::named(encoding.as_deref().unwrap_or("utf-8"))?;
        let text = codec.decode(&self.filesystem.read(path)?.unwrap_or_default())?.replace("\r\n", "\n");
        if self.wanted.read_whole_file {
            return Ok(pattern.is_found_in(&text)?);
        }
        Ok(text.split_inclusive('\n').any(|line| pattern.matches_start_of(line) == Ok(true)))
    }
}

impl Find {
    fn mode_bits(&self) -> Result<Option<u32>> {
        match self.mode.as_ref().filter(|mode| mode.truthy()) {
            Some(mode @ Value::Text(_)) => parse_mode(mode, &Entry::default()).map(Some),
            Some(_) => Err("argument 'mode' is not a string and conversion is not allowed".into()),
            None => Ok(None),
        }
    }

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
                glob_matches(pattern, name)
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
}

/// As Python's `fnmatch`, to which two stars are one, and an open bracket is itself.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    let mut single = pattern.to_owned();
    while single.contains("**") {
        single = single.replace("**", "*");
    }
    let glob = glob::Pattern::new(&single).or_else(|_| glob::Pattern::new(&single.replace('[', "[[]")));
    glob.is_ok_and(|glob| glob.matches(name))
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
