//! Lookups that read files beside the playbook.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Map, Text, Value, coerce, ini, secret, words};

use super::each;
use crate::template::filters::{flatten, matching_files};
use crate::template::function::{Function, FunctionCall, lenient, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, Syntax, error};

const TEMPLATE_OPTIONS: &str = "* template_vars convert_data jinja2_native trim_blocks variable_start_string variable_end_string \
    comment_start_string comment_end_string";

pub static LOOKUPS: &[Function] = &[
    strict("file", "* lstrip rstrip", |c| {
        each(c, |name| {
            let content = read(c, name)?;
            let text = if c.flag("lstrip") { content.trim_start() } else { &content };
            Ok(content.part(if c.flag_or("rstrip", true) { text.trim_end() } else { text }).into())
        })
    }),
    strict("unvault", "*", |c| each(c, |name| read(c, name).map(Value::from))),
    strict("template", TEMPLATE_OPTIONS, |c| {
        let syntax: Syntax = coerce::from_value(&c.named.clone().into()).map_err(error)?;
        let extra = c.get("template_vars").and_then(Value::as_map).cloned().unwrap_or_default();
        each(c, |name| c.templar.render_file(&locate(c, "templates", name)?, &syntax, &extra))
    }),
    strict("fileglob", "*", |c| {
        let per_term = each(c, |pattern| {
            let candidates = c.templar.search_path.iter().flat_map(|dir| [dir.join("files"), dir.clone()]);
            let found = candidates.map(|dir| matching_files(&dir.join(pattern))).collect::<Result<Vec<_>>>()?;
            Ok(found.into_iter().find(|files| !files.is_empty()).unwrap_or_default().into())
        })?;
        Ok(flatten(&per_term.listed(), 1, false).into())
    }),
    lenient("first_found", "* files paths skip kind", first_found),
    strict("ini", "* file section default re type case_sensitive", ini_value),
    strict("csvfile", "* file delimiter col keycol default", csv_value),
];

fn locate(call: &FunctionCall<'_>, kind: &str, name: &str) -> Result<PathBuf> {
    files::find_or_explain(call.templar.search_path, kind, name).map_err(error)
}

fn read(call: &FunctionCall<'_>, name: &str) -> Result<Text> {
    let content = files::read_parsed(&locate(call, "files", name)?).map_err(error)?;
    let is_vault = Vault::is_encrypted(&content);
    let text = String::from_utf8(call.templar.surroundings.vault.open(content).map_err(error)?)
        .map_err(|_| error(format!("{name} is not UTF-8 text")))?;
    let text = Value::from(text);
    match if is_vault { secret::mark(&text) } else { secret::mark_by_name(name, &text) } {
        Value::Text(text) => Ok(text),
        other => Ok(Text::new(other.to_string())),
    }
}

/// A name that is undefined is passed over, as in Ansible.
fn first_found(call: &FunctionCall<'_>) -> Result {
    let defined = |value: &Value| {
        let all = flatten(&call.templar.settle(value).listed(), -1, false);
        all.into_iter().filter(|item| !matches!(item.as_gap(), Some(Gap::Undefined(_)))).collect::<Vec<_>>()
    };
    let names = |value: &Value| {
        defined(value).iter().map(|name| Ok(call.templar.complete(name)?.to_string())).collect::<Result<Vec<_>>>()
    };
    let options = Value::from(call.named.clone());
    let (mut skip, mut terms) = (call.flag("skip"), defined(&call.rest.clone().into()));
    terms.extend(terms.is_empty().then(|| options.clone()));
    for term in &terms {
        skip |= term["skip"].truthy();
        let paths = names(term.get("paths").unwrap_or(&options["paths"]))?;
        for name in
            names(term.as_map().map_or(term, |_| &term["files"]))?.iter().flat_map(|names| names.split([',', ';']))
        {
            let mut candidates: Vec<_> = paths
                .iter()
                .flat_map(|paths| paths.split([',', ':', ';']))
                .map(|dir| Path::new(dir).join(name))
                .collect();
            candidates.extend(paths.is_empty().then(|| name.into()));
            let find = |path: &PathBuf| {
                files::find(call.templar.search_path, &call.text_or("kind", "files"), &path.to_string_lossy())
            };
            if let Some(found) = candidates.iter().find_map(find) {
                return Ok(vec![found.as_path()].into());
            }
        }
    }
    if skip { Ok(Vec::<Value>::new().into()) } else { Err(error("No file was found when using first_found.")) }
}

/// A term such as `user section=db file=users.ini`: the key, and the options with those of the call.
pub fn key_and_options<'a>(call: &FunctionCall<'a>, term: &str) -> Result<(String, FunctionCall<'a>)> {
    let (options, key) = words::key_values(&Text::new(term), |_| true).map_err(error)?;
    let named: Map = call.named.clone().into_iter().chain(options).collect();
    Ok((
        key.as_deref().unwrap_or_default().to_owned(),
        FunctionCall { templar: call.templar, input: Value::Null, named, rest: Vec::new() },
    ))
}

fn ini_value(call: &FunctionCall<'_>) -> Result {
    let per_term = each(call, |term| {
        let (key, call) = key_and_options(call, term)?;
        let flag = |name| call.get(name).and_then(Value::to_bool) == Some(true);
        let fold = |key: &str| if flag("case_sensitive") { key.to_owned() } else { key.to_lowercase() };
        let section =
            if call.text_or("type", "ini") == "properties" { String::new() } else { call.text_or("section", "global") };
        let entries = ini::parse(&read(&call, &call.text_or("file", "ansible.ini"))?).map_err(error)?;
        let mut entries = entries.into_iter().filter(|entry| entry.section == section);
        if flag("re") {
            let pattern = Pattern::new(&key)?;
            return Ok(entries
                .filter(|entry| pattern.matches_start_of(&fold(&entry.key)) == Ok(true))
                .map(|entry| entry.value)
                .collect());
        }
        Ok(entries
            .rfind(|entry| fold(&entry.key) == fold(&key))
            .map_or_else(|| call.text_or("default", ""), |entry| entry.value)
            .into())
    })?;
    Ok(flatten(&per_term.listed(), 1, false).into())
}

fn csv_value(call: &FunctionCall<'_>) -> Result {
    let per_term = each(call, |term| {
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
                return row
                    .get(call.size_or("col", 1)?)
                    .map(Value::from)
                    .ok_or_else(|| error(format!("the row of {key:?} is too short")));
            }
        }
        Ok(call.get("default").into())
    })?;
    Ok(per_term.listed().into_iter().filter(|found| !found.is_null()).collect())
}
