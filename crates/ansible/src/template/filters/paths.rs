//! Filters over file paths, with the meaning of Python's `os.path`.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::Value;

use crate::template::function::{Function, strict};
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    strict("basename", "", |c| Ok(split(c.input_str()?, &['/']).1.into())),
    strict("dirname", "", |c| Ok(split(c.input_str()?, &['/']).0.into())),
    strict("win_basename", "", |c| Ok(split(split_drive(c.input_str()?)?.1, &['/', '\\']).1.into())),
    strict("win_dirname", "", |c| {
        let (drive, path) = split_drive(c.input_str()?)?;
        Ok([drive, split(path, &['/', '\\']).0].concat().into())
    }),
    strict("win_splitdrive", "", |c| split_drive(c.input_str()?).map(|(drive, path)| vec![drive, path].into())),
    strict("splitext", "", |c| {
        let path = c.input_str()?;
        let name = split(path, &['/']).1.trim_start_matches('.');
        let (stem, extension) = path.split_at(name.rfind('.').map_or(path.len(), |dot| path.len() - name.len() + dot));
        Ok(vec![stem, extension].into())
    }),
    strict("path_join", "", |c| {
        Ok(c.input.listed().iter().map(Value::to_string).collect::<PathBuf>().as_path().into())
    }),
    strict("normpath", "", |c| Ok(files::normalize(c.input_str()?.as_ref()).as_path().into())),
    strict("realpath", "", |c| {
        let path = Path::new(c.input_str()?);
        Ok(path.canonicalize().unwrap_or_else(|_| files::absolute(path)).as_path().into())
    }),
    strict("relpath", "start", |c| {
        let (path, start) =
            (files::absolute(c.input_str()?.as_ref()), files::absolute(c.text_or("start", ".").as_ref()));
        let shared = common_start(&path, &start).components().count();
        let up: PathBuf = start.components().skip(shared).map(|_| "..").collect();
        Ok(files::normalize(&up.join(path.components().skip(shared).collect::<PathBuf>())).as_path().into())
    }),
    strict("commonpath", "", |c| {
        let common = c.items()?.iter().map(|path| PathBuf::from(path.to_string())).reduce(|a, b| common_start(&a, &b));
        Ok(common.ok_or_else(|| error("the list is empty"))?.as_path().into())
    }),
    strict("expanduser", "", |c| Ok(files::expand_home(c.input_str()?).as_path().into())),
    strict("expandvars", "", |c| {
        let mut text = c.input_str()?.to_owned();
        for span in Pattern::new(r"\$(\w+|\{[^}]*\})")?.find_all(c.input_str()?)?.iter().rev().map(regex::span) {
            if let Ok(value) = std::env::var(text[span.clone()].trim_matches(['$', '{', '}'])) {
                text.replace_range(span, &value);
            }
        }
        Ok(text.into())
    }),
    strict("fileglob", "", |c| Ok(matching_files(c.input_str()?.as_ref())?.into())),
];

pub fn matching_files(pattern: &Path) -> Result<Vec<Value>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&pattern.to_string_lossy(), options).map_err(error)?;
    Ok(found.flatten().filter(|path| path.is_file()).map(|path| path.as_path().into()).collect())
}

fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (head, tail) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (Some(head.trim_end_matches(separators)).filter(|head| !head.is_empty()).unwrap_or(head), tail)
}

fn split_drive(path: &str) -> Result<(&str, &str)> {
    let drive = Pattern::new(r"^(.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)")?.search(path)?;
    Ok(path.split_at(drive.map_or(0, |drive| regex::span(&drive).end)))
}

fn common_start(a: &Path, b: &Path) -> PathBuf {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(shared, _)| shared).collect()
}
