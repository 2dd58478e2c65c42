//! Filters over file paths, with the meaning of Python's `os.path`.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::Value;

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    strict("basename", "", |call| Ok(split(call.input_str()?, &['/']).1.into())),
    strict("dirname", "", |call| Ok(split(call.input_str()?, &['/']).0.into())),
    strict("win_basename", "", win_basename),
    strict("win_dirname", "", win_dirname),
    strict("win_splitdrive", "", |call| split_drive(call.input_str()?).map(|(drive, path)| vec![drive, path].into())),
    strict("splitext", "", splitext),
    strict("path_join", "", path_join),
    strict("normpath", "", |call| Ok(files::normalize(call.input_str()?.as_ref()).as_path().into())),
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
    Ok(vec![stem, extension].into())
}

fn path_join(call: &FunctionCall<'_>) -> Result {
    let joined: PathBuf = call.input.listed().iter().map(Value::to_string).collect();
    Ok(joined.as_path().into())
}

fn realpath(call: &FunctionCall<'_>) -> Result {
    let path = Path::new(call.input_str()?);
    Ok(path.canonicalize().unwrap_or_else(|_| files::absolute(path)).as_path().into())
}

fn relpath(call: &FunctionCall<'_>) -> Result {
    let path = files::absolute(call.input_str()?.as_ref());
    let start = files::absolute(call.text_or("start", ".").as_ref());
    let shared = common_start(&path, &start).components().count();
    let up: PathBuf = start.components().skip(shared).map(|_| "..").collect();
    let down: PathBuf = path.components().skip(shared).collect();
    Ok(files::normalize(&up.join(down)).as_path().into())
}

fn commonpath(call: &FunctionCall<'_>) -> Result {
    let paths = call.items()?.into_iter().map(|path| PathBuf::from(path.to_string()));
    let common = paths.reduce(|a, b| common_start(&a, &b)).ok_or_else(|| error("the list is empty"))?;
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
    let drive = Pattern::new(r"^(.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)")?.search(path)?;
    Ok(path.split_at(drive.map_or(0, |drive| regex::span(&drive).end)))
}

fn common_start(a: &Path, b: &Path) -> PathBuf {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(shared, _)| shared).collect()
}
