//! The lookups `ini` and `csvfile`.

use indexmap::IndexMap;
use rackwright_core::value::ini::Document;
use rackwright_core::value::{Map, MapExt, Value, secret};

use super::files::read;
use super::terms::{each_flattened, key_and_options, with_options};
use crate::template::budget::checked_size;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::slice;
use crate::template::{Result, error};

const INI_OPTIONS: &str =
    "* file section default re type encoding case_sensitive allow_no_value allow_none interpolation";
const CSV_OPTIONS: &str = "* file delimiter col keycol default encoding";
/// Python's limit for `%(key)s` inside `%(key)s`.
const DEEPEST_REFERENCE: usize = 10;

pub static LOOKUPS: &[Function] = &[
    strict("ini", INI_OPTIONS, |call| each_flattened(call, |term| ini_values(call, term))),
    strict("csvfile", CSV_OPTIONS, csvfile),
];

/// A section's values by key. A key may have none.
type Section = IndexMap<String, Option<String>>;

fn ini_values(call: &FunctionCall<'_>, term: &str) -> Result {
    let (key, call) = ini_term(call, term)?;
    let section = ini_section(&call)?;
    let value = |(key, text): (&String, &Option<String>)| -> Result {
        let text = text.as_ref().map(|text| interpolated(&call, text, &section, 0)).transpose()?;
        Ok(secret::mark_by_name(key, &text.into()))
    };
    if call.flag("re") {
        let pattern = Pattern::new(&key)?;
        return section.iter().filter(|(key, _)| pattern.matches_start_of(key) == Ok(true)).map(value).collect();
    }
    let default = || Ok(call.named.get("default").cloned().unwrap_or_else(|| "".into()));
    Ok(section.get_key_value(&folded(&call, &key)).map_or_else(default, value)?.listed().into())
}

/// Nothing is quoted here: a word without `=` goes on with the key or option before it.
fn ini_term<'a>(call: &FunctionCall<'a>, term: &str) -> Result<(String, FunctionCall<'a>)> {
    let mut phrases: Vec<String> = Vec::new();
    for word in term.split_whitespace() {
        match phrases.last_mut() {
            Some(last) if !word.contains('=') => *last += &format!(" {word}"),
            _ => phrases.push(word.into()),
        }
    }
    let mut options = Map::new();
    for (name, value) in phrases.iter().filter_map(|phrase| phrase.split_once('=')) {
        options.set(name, value);
    }
    let call = with_options(call, options, INI_OPTIONS)?;
    let key = phrases.into_iter().find(|phrase| !phrase.contains('='));
    Ok((key.ok_or_else(|| error("No key to look up was provided as first term within string inline options"))?, call))
}

fn folded(call: &FunctionCall<'_>, key: &str) -> String {
    if call.flag("case_sensitive") { key.to_owned() } else { key.to_lowercase() }
}

fn ini_section(call: &FunctionCall<'_>) -> Result<Section> {
    let file = call.text_or("file", "ansible.ini");
    let content = read(call, &file)?;
    let (document, wanted) = match call.text_or("type", "ini").as_str() {
        "ini" => (Document::parse(&content), call.text_or("section", "global")),
        "properties" => (Document::parse(&format!("[properties]\n{}", &*content)), "properties".into()),
        other => return Err(error(format!("there is no type `{other}`"))),
    };
    let mut sections = IndexMap::<&str, Section>::new();
    for name in &document.sections {
        if sections.insert(name, Section::new()).is_some() && name != "DEFAULT" {
            return Err(error(format!("{file} has the section `{name}` twice")));
        }
    }
    for entry in &document.entries {
        let fault = |what: &str| error(format!("{what} in {file}, line {}", entry.line));
        let section = sections.get_mut(entry.section.as_str()).ok_or_else(|| fault("A key before any section"))?;
        if !entry.has_value && !call.flag("allow_no_value") && !call.flag("allow_none") {
            return Err(fault("A key without a value"));
        }
        if section.insert(folded(call, &entry.key), entry.has_value.then(|| entry.value.clone())).is_some() {
            return Err(fault("Duplicate option"));
        }
    }
    let mut section = sections.entry("DEFAULT").or_default().clone();
    section.extend(
        sections.swap_remove(wanted.as_str()).ok_or_else(|| error(format!("No section `{wanted}` in {file}")))?,
    );
    Ok(section)
}

/// With `%%` as `%`, and `%(key)s` as that key's value.
fn interpolated(call: &FunctionCall<'_>, text: &str, section: &Section, depth: usize) -> Result<String> {
    if !call.flag_or("interpolation", true) {
        return Ok(text.into());
    }
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('%') {
        out += before;
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let reference = after.strip_prefix('(').and_then(|inside| inside.split_once(")s"));
        let (key, after) =
            reference.ok_or_else(|| error("`%` must start `%%` or `%(key)s`, unless interpolation=false"))?;
        let value = section.get(&folded(call, key)).and_then(Option::as_ref).filter(|_| depth < DEEPEST_REFERENCE);
        let value = value.ok_or_else(|| error(format!("`%({key})s` leads to no value")))?;
        out += &interpolated(call, value, section, depth + 1)?;
        checked_size(out.len() as i128)?;
        rest = after;
    }
    Ok(out + rest)
}

fn csvfile(call: &FunctionCall<'_>) -> Result {
    if call.rest.is_empty() { csv_values(call, "") } else { each_flattened(call, |term| csv_values(call, term)) }
}

fn csv_values(call: &FunctionCall<'_>, term: &str) -> Result {
    let (key, call) = key_and_options(call, term, CSV_OPTIONS)?;
    if key.is_empty() {
        return Err(error("Search key is required but was not found"));
    }
    let delimiter = match call.text_or("delimiter", "TAB").as_bytes() {
        b"TAB" => b'\t',
        [only] => *only,
        _ => return Err(error("the delimiter must be one ASCII character, or TAB")),
    };
    let content = read(&call, &call.text_or("file", "ansible.csv"))?;
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(content.as_bytes());
    for row in reader.records() {
        let row = row.map_err(error)?;
        let cell = |option, default| {
            let index = slice::position(call.integer_or(option, default)?, row.len());
            index.and_then(|index| row.get(index)).ok_or_else(|| error(format!("a row is too short for `{option}`")))
        };
        if cell("keycol", 0)? == key {
            return Ok(secret::derive(cell("col", 1)?.into(), [&Value::from(content.clone())]));
        }
    }
    Ok(call.get("default").map(Value::listed).unwrap_or_default().into())
}
