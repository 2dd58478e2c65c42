//! Finding files.

use rackwright_core::value::{Map, MapExt, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::{Filesystem, Kind};
use super::inspect::describe;
use crate::modules::{ModuleCall, Result};
use crate::template::regex::Pattern;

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
    let filesystem = Filesystem::reading_up_to(call, if find.get_checksum { 0 } else { -1 });
    let age = find
        .age
        .as_deref()
        .map(|age| bound(age, &[('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)]))
        .transpose()?;
    let size = find
        .size
        .as_deref()
        .map(|size| bound(size, &[('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)]))
        .transpose()?;
    let is_within = |bound: Option<i64>, value: i64| {
        bound.is_none_or(|bound| if bound < 0 { value <= -bound } else { value >= bound })
    };
    let matches = |patterns: &[String], name: &str| -> Result<bool> {
        let verdicts = patterns.iter().map(|pattern| {
            Ok(if find.use_regex {
                Pattern::new(pattern)?.matches_start_of(name)?
            } else {
                glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name))
            })
        });
        Ok(verdicts.collect::<Result<Vec<_>>>()?.contains(&true))
    };
    let (mut files, mut examined) = (Vec::new(), 0_usize);
    for folder in &find.paths {
        let folder = filesystem.expand(folder)?;
        if filesystem.look(&filesystem.resolve(&folder)?)?.is_none_or(|entry| entry.kind != Kind::Directory) {
            call.journal.warn(format!("Skipped '{folder}' path: it is not a directory"));
        }
        for path in filesystem.below(&folder, if find.recurse { find.depth.unwrap_or(0) } else { 1 })? {
            examined += 1;
            let name = rackwright_core::files::file_name(path.as_ref());
            if (name.starts_with('.') && !find.hidden)
                || !(find.patterns.is_empty() || matches(&find.patterns, name)?)
                || matches(&find.excludes, name)?
            {
                continue;
            }
            let Some(entry) = filesystem.look(&path)? else { continue };
            let is_of_type = matches!(
                (&find.file_type, entry.kind),
                (FileType::Any, _)
                    | (FileType::Directory, Kind::Directory)
                    | (FileType::File, Kind::File)
                    | (FileType::Link, Kind::Link)
            );
            if !is_of_type
                || !is_within(age, jiff::Timestamp::now().as_second() - entry.times[1])
                || (entry.kind == Kind::File && !is_within(size, entry.size as i64))
            {
                continue;
            }
            if let Some(pattern) = find.contains.as_ref().filter(|_| entry.kind == Kind::File) {
                let (pattern, content) = (Pattern::new(pattern)?, filesystem.read(&path)?.unwrap_or_default());
                if !String::from_utf8_lossy(&content).lines().any(|line| pattern.matches_start_of(line) == Ok(true)) {
                    continue;
                }
            }
            let mut described = describe(&path, &entry);
            if find.get_checksum {
                described.set("checksum", entry.checksum);
            }
            files.push(described);
        }
    }
    Ok(map! { "matched" => files.len(), "files" => files, "examined" => examined, "msg" => "All paths examined" })
}

fn bound(text: &str, units: &[(char, i64)]) -> Result<i64> {
    let lower = text.trim().to_lowercase();
    let (number, scale) =
        units.iter().find_map(|(unit, scale)| Some((lower.strip_suffix(*unit)?, *scale))).unwrap_or((&lower, 1));
    Ok(number
        .parse::<i64>()
        .ok()
        .and_then(|number| number.checked_mul(scale))
        .ok_or_else(|| format!("cannot read {text:?} as an age or a size"))?)
}
