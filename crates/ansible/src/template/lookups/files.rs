//! Lookups that read files beside the playbook.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Text, Value, coerce, map, secret};

use super::terms::{each, each_flattened};
use crate::template::failure::usable;
use crate::template::filters::{decoded, flatten, matching_files};
use crate::template::function::{Function, FunctionCall, lenient, strict};
use crate::template::{Result, Syntax, error};

const TEMPLATE_OPTIONS: &str = "* template_vars convert_data jinja2_native trim_blocks \
    variable_start_string variable_end_string comment_start_string comment_end_string";

pub static LOOKUPS: &[Function] = &[
    strict("file", "* lstrip rstrip", |call| each(call, |name| file(call, name))),
    strict("unvault", "*", |call| each(call, |name| read(call, name).map(Value::from))),
    strict("template", TEMPLATE_OPTIONS, template),
    strict("fileglob", "*", |call| each_flattened(call, |pattern| fileglob(call, pattern))),
    lenient("first_found", "* files paths skip kind", first_found),
];

fn file(call: &FunctionCall<'_>, name: &str) -> Result {
    let content = read(call, name)?;
    let mut text = &*content;
    if call.flag("lstrip") {
        text = text.trim_start();
    }
    if call.flag_or("rstrip", true) {
        text = text.trim_end();
    }
    Ok(content.part(text).into())
}

fn template(call: &FunctionCall<'_>) -> Result {
    let syntax: Syntax = coerce::from_value(&call.named.clone().into()).map_err(error)?;
    let given = call.get("template_vars").and_then(Value::as_map).cloned().unwrap_or_default();
    each(call, |name| {
        let mut extra = map! { "template_path" => name };
        extra.extend(given.clone());
        call.templar.render_file(&locate(call, "templates", name)?, &syntax, &extra)
    })
}

/// Only the file's name may have wildcards. Without a folder, the first folder that has a match counts.
fn fileglob(call: &FunctionCall<'_>, pattern: &str) -> Result {
    let search_path = call.templar.search_path;
    let (folders, name): (Vec<PathBuf>, _) = match pattern.rfind('/').map(|at| pattern.split_at(at + 1)) {
        Some((folder, name)) => (files::find(search_path, "files", folder).into_iter().collect(), name),
        None => (search_path.iter().flat_map(|dir| [dir.join("files"), dir.clone()]).collect(), pattern),
    };
    let matches_in =
        |dir: &PathBuf| matching_files(&Path::new(&glob::Pattern::escape(&dir.to_string_lossy())).join(name));
    let found = folders.iter().map(matches_in).collect::<Result<Vec<_>>>()?;
    Ok(found.into_iter().find(|files| !files.is_empty()).unwrap_or_default().into())
}

fn locate(call: &FunctionCall<'_>, kind: &str, name: &str) -> Result<PathBuf> {
    files::find_or_explain(call.templar.search_path, kind, name)
        .map_err(|why| error(format!("{why} (No such file or directory)")))
}

pub fn read(call: &FunctionCall<'_>, name: &str) -> Result<Text> {
    let content = files::read_parsed(&locate(call, "files", name)?).map_err(error)?;
    let is_vault = Vault::is_encrypted(&content);
    let plain = call.templar.surroundings.vault.open(content).map_err(error)?;
    let text =
        Value::from(decoded(plain, &call.text_or("encoding", "utf-8")).map_err(|why| error(format!("{name}: {why}")))?);
    let marked = if is_vault { secret::mark(&text) } else { secret::mark_by_name(name, &text) };
    match marked {
        Value::Text(text) => Ok(text),
        other => Ok(Text::new(other.to_string())),
    }
}

/// A term is a name, or a map with `files`, `paths` and `skip`, which then hold for the terms after it too.
fn first_found(call: &FunctionCall<'_>) -> Result {
    call.named.values().try_for_each(usable)?;
    let mut options = Value::from(call.named.clone());
    let given = if call.rest.is_empty() { options["files"].clone() } else { call.rest.clone().into() };
    let mut candidates = Vec::new();
    for term in searched_items(call, &given)? {
        let names = match &term {
            Value::Map(_) => {
                options = term.clone();
                &term["files"]
            }
            _ => &term,
        };
        let folders = searched_names(call, &options["paths"], &[',', ':', ';'])?;
        let names = searched_names(call, names, &[',', ';'])?;
        if folders.is_empty() {
            candidates.extend(names.iter().map(PathBuf::from));
        }
        for folder in &folders {
            candidates.extend(names.iter().map(|name| Path::new(folder).join(name)));
        }
    }
    let find =
        |path: &PathBuf| files::find(call.templar.search_path, &call.text_or("kind", ""), &path.to_string_lossy());
    match candidates.iter().find_map(find) {
        Some(found) => Ok(vec![files::absolute(&found).as_path()].into()),
        None if options["skip"].to_bool() == Some(true) || call.flag("skip") => Ok(Vec::<Value>::new().into()),
        None => Err(error("No file was found when using first_found.")),
    }
}

/// `with_first_found`, which gives a `kind`, passes over what is undefined.
fn searched_items(call: &FunctionCall<'_>, value: &Value) -> Result<Vec<Value>> {
    let mut items = flatten(&call.templar.settle(value).listed(), -1, false);
    if call.get("kind").is_some() {
        items.retain(|item| !matches!(item.as_gap(), Some(Gap::Undefined(_))));
    }
    match items.iter().find_map(Value::as_gap) {
        Some(Gap::Error(why)) => Err(error(format!("Error rendering template: {why}"))),
        Some(gap) => Err(gap.clone()),
        None => Ok(items),
    }
}

fn searched_names(call: &FunctionCall<'_>, value: &Value, separators: &[char]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in searched_items(call, value)? {
        let text = item.as_str().ok_or_else(|| error(format!("a name must be text, not '{}'", item.type_name())))?;
        names.extend(text.split(separators).map(str::to_owned));
    }
    Ok(names)
}
