//! Filters over file paths, with the meaning of Python's `os.path`.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::{Sequence, Value};

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    strict("basename", "", |call| Ok(split(call.input_str()?, &['/']).1.into())),
    strict("dirname", "", |call| Ok(split(call.input_str()?, &['/']).0.into())),
    strict("win_basename", "", win_basename),
    strict("win_dirname", "", win_dirname),
    strict("win_splitdrive", "", |call| {
        split_drive(call.input_str()?).map(|(drive, path)| Sequence::Tuple.of([drive, path]))
    }),
    strict("splitext", "", splitext),
    strict("path_join", "", path_join),
    strict("normpath", "", |call| Ok(normalised(call.input_str()?).into())),
    strict("realpath", "", realpath),
    strict("relpath", "start", relpath),
    strict("commonpath", "", commonpath),
    strict("expanduser", "", |call| Ok(files::expand_home(call.input_str()?).as_path().into())),
    strict("expandvars", "", expandvars),
    strict("fileglob", "", |call| Ok(matching_files(call.input_str()?.as_ref())?.into())),
];

fn win_dirname(call: &FunctionCall<'_>) -> Result {
    let (drive, path) = split_drive(call.input_str()?)?;
    let (folder, _) = split(path, &['/', '\\']);
    Ok([drive, folder].concat().into())
}

fn win_basename(call: &FunctionCall<'_>) -> Result {
    let (_, path) = split_drive(call.input_str()?)?;
    let (_, name) = split(path, &['/', '\\']);
    Ok(name.into())
}

fn splitext(call: &FunctionCall<'_>) -> Result {
    let path = call.input_str()?;
    let (_, name) = split(path, &['/']);
    // The dots that a name starts with begin no extension.
    let name = name.trim_start_matches('.');
    let extension_length = name.rfind('.').map_or(0, |dot| name.len() - dot);
    let (stem, extension) = path.split_at(path.len() - extension_length);
    Ok(Sequence::Tuple.of([stem, extension]))
}

fn path_join(call: &FunctionCall<'_>) -> Result {
    if call.input.as_str().is_none() && call.input.as_list().is_none() {
        return Err(error(format!("expects string or sequence, got '{}'", call.input.type_name())));
    }
    let joined: PathBuf = paths(&call.input)?.iter().collect();
    Ok(joined.as_path().into())
}

fn paths(given: &Value) -> Result<Vec<String>> {
    let paths: Option<Vec<_>> = given.listed().iter().map(|path| path.as_str().map(str::to_owned)).collect();
    paths.filter(|paths| !paths.is_empty()).ok_or_else(|| error("needs at least one path, and each must be text"))
}

/// POSIX lets exactly two slashes at the start mean something else than one.
fn normalised(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        let goes_up = part == ".." && (kept.pop_if(|last| *last != "..").is_some() || !root.is_empty());
        if !goes_up {
            kept.push(part);
        }
    }
    if root.is_empty() && kept.is_empty() { ".".into() } else { [root, &kept.join("/")].concat() }
}

fn realpath(call: &FunctionCall<'_>) -> Result {
    let path = Path::new(call.input_str()?);
    Ok(path.canonicalize().unwrap_or_else(|_| files::absolute(path)).as_path().into())
}

fn relpath(call: &FunctionCall<'_>) -> Result {
    if call.input_str()?.is_empty() {
        return Err(error("no path specified"));
    }
    let here = std::env::current_dir().map_err(error)?;
    let absolute = |path: &str| PathBuf::from(normalised(&here.join(path).to_string_lossy()));
    let path = absolute(call.input_str()?);
    let start = absolute(&call.text_or("start", "."));
    let shared = common_start(&path, &start).components().count();
    let up: PathBuf = start.components().skip(shared).map(|_| "..").collect();
    let down: PathBuf = path.components().skip(shared).collect();
    Ok(normalised(&up.join(down).to_string_lossy()).into())
}

fn commonpath(call: &FunctionCall<'_>) -> Result {
    if call.input.as_list().is_none() {
        return Err(error(format!("|commonpath expects a list, got '{}'", call.input.type_name())));
    }
    let paths = paths(&call.input)?;
    if paths.windows(2).any(|pair| pair[0].starts_with('/') != pair[1].starts_with('/')) {
        return Err(error("cannot mix absolute and relative paths"));
    }
    let without_dots = |path: &String| Path::new(path).iter().filter(|part| *part != ".").collect::<PathBuf>();
    let common = paths.iter().map(without_dots).reduce(|a, b| common_start(&a, &b)).unwrap_or_default();
    Ok(common.as_path().into())
}

fn expandvars(call: &FunctionCall<'_>) -> Result {
    let given = call.input_str()?;
    let references = Pattern::new(r"\$(\w+|\{[^}]*\})")?.find_all(given)?;
    let mut text = given.to_owned();
    for span in references.iter().rev().map(regex::span) {
        if let Ok(value) = std::env::var(given[span.clone()].trim_matches(['$', '{', '}'])) {
            text.replace_range(span, &value);
        }
    }
    Ok(text.into())
}

pub fn matching_files(pattern: &Path) -> Result<Vec<Value>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&pattern.to_string_lossy(), options).map_err(error)?;
    Ok(found.flatten().filter(|path| path.is_file()).map(|path| path.as_path().into()).collect())
}

/// The folder and the name.
fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    let trimmed = folder.trim_end_matches(separators);
    // The root keeps its separators.
    (if trimmed.is_empty() { folder } else { trimmed }, name)
}

fn split_drive(path: &str) -> Result<(&str, &str)> {
    let drive = Pattern::new(r"^(.:|[\\/]{2}[^\\/]*(?:[\\/][^\\/]*)?)")?.search(path)?;
    Ok(path.split_at(drive.map_or(0, |drive| regex::span(&drive).end)))
}

fn common_start(a: &Path, b: &Path) -> PathBuf {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(shared, _)| shared).collect()
}
