//! Lookups that read files beside the playbook.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Text, Value, coerce, ini, secret};

use super::terms::{each, each_flattened, key_and_options};
use crate::template::filters::{flatten, matching_files};
use crate::template::function::{Function, FunctionCall, lenient, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, Syntax, error};

const TEMPLATE_OPTIONS: &str = "* template_vars convert_data jinja2_native trim_blocks \
    variable_start_string variable_end_string comment_start_string comment_end_string";

pub static LOOKUPS: &[Function] = &[
    strict("file", "* lstrip rstrip", |call| each(call, |name| file(call, name))),
    strict("unvault", "*", |call| each(call, |name| read(call, name).map(Value::from))),
    strict("template", TEMPLATE_OPTIONS, template),
    strict("fileglob", "*", |call| each_flattened(call, |pattern| fileglob(call, pattern))),
    lenient("first_found", "* files paths skip kind", first_found),
    strict("ini", "* file section default re type case_sensitive", |call| {
        each_flattened(call, |term| ini_value(call, term))
    }),
    strict("csvfile", "* file delimiter col keycol default", csvfile),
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
    let extra = call.get("template_vars").and_then(Value::as_map).cloned().unwrap_or_default();
    each(call, |name| call.templar.render_file(&locate(call, "templates", name)?, &syntax, &extra))
}

/// The matches in the first folder that has any.
fn fileglob(call: &FunctionCall<'_>, pattern: &str) -> Result {
    let folders = call.templar.search_path.iter().flat_map(|dir| [dir.join("files"), dir.clone()]);
    let found = folders.map(|dir| matching_files(&dir.join(pattern))).collect::<Result<Vec<_>>>()?;
    Ok(found.into_iter().find(|files| !files.is_empty()).unwrap_or_default().into())
}

fn locate(call: &FunctionCall<'_>, kind: &str, name: &str) -> Result<PathBuf> {
    files::find_or_explain(call.templar.search_path, kind, name).map_err(error)
}

fn read(call: &FunctionCall<'_>, name: &str) -> Result<Text> {
    let content = files::read_parsed(&locate(call, "files", name)?).map_err(error)?;
    let is_vault = Vault::is_encrypted(&content);
    let plain = call.templar.surroundings.vault.open(content).map_err(error)?;
    let text = Value::from(String::from_utf8(plain).map_err(|_| error(format!("{name} is not UTF-8 text")))?);
    let marked = if is_vault { secret::mark(&text) } else { secret::mark_by_name(name, &text) };
    match marked {
        Value::Text(text) => Ok(text),
        other => Ok(Text::new(other.to_string())),
    }
}

/// A term is a name, or a map with `files`, `paths` and `skip`. Without terms, the options are such a map.
fn first_found(call: &FunctionCall<'_>) -> Result {
    let options = Value::from(call.named.clone());
    let mut terms = defined_items(call, &call.rest.clone().into());
    if terms.is_empty() {
        terms.push(options.clone());
    }
    for term in &terms {
        let folders = defined_names(call, term.get("paths").unwrap_or(&options["paths"]))?;
        let names = defined_names(call, if term.as_map().is_some() { &term["files"] } else { term })?;
        let mut names = names.iter().flat_map(|names| names.split([',', ';']));
        if let Some(found) = names.find_map(|name| find_in(call, &folders, name)) {
            return Ok(vec![found.as_path()].into());
        }
    }
    let skip = call.flag("skip") || terms.iter().any(|term| term["skip"].truthy());
    if skip { Ok(Vec::<Value>::new().into()) } else { Err(error("No file was found when using first_found.")) }
}

/// What is undefined is passed over, as in Ansible.
fn defined_items(call: &FunctionCall<'_>, value: &Value) -> Vec<Value> {
    let mut items = flatten(&call.templar.settle(value).listed(), -1, false);
    items.retain(|item| !matches!(item.as_gap(), Some(Gap::Undefined(_))));
    items
}

fn defined_names(call: &FunctionCall<'_>, value: &Value) -> Result<Vec<String>> {
    defined_items(call, value).iter().map(|name| Ok(call.templar.complete(name)?.to_string())).collect()
}

fn find_in(call: &FunctionCall<'_>, folders: &[String], name: &str) -> Option<PathBuf> {
    let find = |path: &str| files::find(call.templar.search_path, &call.text_or("kind", "files"), path);
    if folders.is_empty() {
        return find(name);
    }
    let mut folders = folders.iter().flat_map(|folders| folders.split([',', ':', ';']));
    folders.find_map(|folder| find(&Path::new(folder).join(name).to_string_lossy()))
}

fn ini_value(call: &FunctionCall<'_>, term: &str) -> Result {
    let (key, call) = key_and_options(call, term)?;
    let flag = |name| call.get(name).and_then(Value::to_bool) == Some(true);
    let fold = |key: &str| if flag("case_sensitive") { key.to_owned() } else { key.to_lowercase() };
    let has_sections = call.text_or("type", "ini") != "properties";
    let section = if has_sections { call.text_or("section", "global") } else { String::new() };
    let content = read(&call, &call.text_or("file", "ansible.ini"))?;
    let mut entries = ini::parse(&content).map_err(error)?.into_iter().filter(|entry| entry.section == section);
    if flag("re") {
        let pattern = Pattern::new(&key)?;
        let matching = entries.filter(|entry| pattern.matches_start_of(&fold(&entry.key)) == Ok(true));
        return Ok(matching.map(|entry| entry.value).collect());
    }
    let last = entries.rfind(|entry| fold(&entry.key) == fold(&key));
    Ok(last.map_or_else(|| call.text_or("default", ""), |entry| entry.value).into())
}

fn csvfile(call: &FunctionCall<'_>) -> Result {
    let per_term = each(call, |term| csv_value(call, term))?;
    Ok(per_term.listed().into_iter().filter(|found| !found.is_null()).collect())
}

fn csv_value(call: &FunctionCall<'_>, term: &str) -> Result {
    let (key, call) = key_and_options(call, term)?;
    let delimiter = call.text_or("delimiter", "TAB").replace("TAB", "\t").bytes().next().unwrap_or(b'\t');
    let content = read(&call, &call.text_or("file", "ansible.csv"))?;
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(content.as_bytes());
    for row in reader.records() {
        let row = row.map_err(error)?;
        if row.get(call.size_or("keycol", 0)?) == Some(&key) {
            let cell = row.get(call.size_or("col", 1)?);
            return cell.map(Value::from).ok_or_else(|| error(format!("the row of {key:?} is too short")));
        }
    }
    Ok(call.get("default").into())
}
