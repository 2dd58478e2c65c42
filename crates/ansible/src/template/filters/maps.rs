//! Filters over maps and records.

use std::sync::Arc;

use rackwright_core::value::python::sort_by_key;
use rackwright_core::value::{List, Map, Value, map};

use super::json_query::json_query;
use super::lists::{case_folded, flatten};
use crate::template::function::{Function, FunctionCall, lenient, shallow, strict};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    shallow("items", "", |call| Ok(call.input_map()?.iter().map(|(key, item)| vec![key, item]).collect())),
    shallow("dict2items", "key_name value_name", dict2items),
    shallow("community.general.dict_kv dict_kv", "key", |call| Ok(map! { call.need("key")? => &call.input }.into())),
    shallow("items2dict", "key_name value_name", items2dict),
    shallow("dictsort", "case_sensitive by reverse", dictsort),
    shallow("combine", "* recursive list_merge", combine),
    shallow("community.general.lists_mergeby lists_mergeby", "* recursive list_merge", lists_mergeby),
    lenient("extract", "container morekeys", extract),
    lenient("attr", "name", attr),
    shallow("rekey_on_member", "key duplicates", rekey_on_member),
    strict("community.general.json_query json_query", "expr", json_query),
];

fn dict2items(call: &FunctionCall<'_>) -> Result {
    Ok(to_items(call.input_map()?, &call.text_or("key_name", "key"), &call.text_or("value_name", "value")).into())
}

fn items2dict(call: &FunctionCall<'_>) -> Result {
    let key = call.text_or("key_name", "key");
    let value = call.text_or("value_name", "value");
    let entry = |item: &Value| Some((item.get(&key)?.clone(), item.get(&value)?.clone()));
    let entries: Option<Map> = call.input.as_list().and_then(|items| items.iter().map(entry).collect());
    entries.map(Value::from).ok_or_else(|| error(format!("needs a list of dicts that each have '{key}' and '{value}'")))
}

fn dictsort(call: &FunctionCall<'_>) -> Result {
    let by_value = call.text_or("by", "key") == "value";
    let mut keyed = Vec::new();
    for (key, item) in call.input_map()? {
        let by = if by_value { item } else { key };
        keyed.push((case_folded(call, by.clone()), vec![key, item]));
    }
    sort_by_key(&mut keyed, |(by, _)| by, call.flag("reverse"))?;
    Ok(keyed.into_iter().map(|(_, pair)| pair).collect())
}

fn combine(call: &FunctionCall<'_>) -> Result {
    let given = [std::slice::from_ref(&call.input), &call.rest].concat();
    let mut combined = Map::new();
    for over in flatten(&given, 1, true) {
        combined = merge(call, combined, &over)?;
    }
    Ok(combined.into())
}

fn extract(call: &FunctionCall<'_>) -> Result {
    let mut found = call.templar.item(call.need("container")?, &call.input);
    for key in call.get("morekeys").map(Value::listed).unwrap_or_default() {
        found = call.templar.item(&found, &key);
    }
    Ok(found)
}

fn attr(call: &FunctionCall<'_>) -> Result {
    match call.input {
        Value::Map(_) => Ok(Value::undefined(format!("a dict has no attribute {:?}", call.need("name")?))),
        _ => Ok(call.templar.attribute(&call.input, &call.text("name")?)),
    }
}

fn rekey_on_member(call: &FunctionCall<'_>) -> Result {
    let records = match call.input.as_map() {
        Some(map) => map.values().cloned().collect(),
        None => call.items()?,
    };
    let mut rekeyed = Map::new();
    for record in records {
        let member = call.templar.item(&record, call.need("key")?);
        let key = call.templar.complete(&member).map_err(error)?;
        let is_duplicate = rekeyed.insert(key.clone(), record).is_some();
        if is_duplicate && call.text_or("duplicates", "error") != "overwrite" {
            return Err(error(format!("the key {key:?} is not unique")));
        }
    }
    Ok(rekeyed.into())
}

pub fn to_items(map: &Map, key_name: &str, value_name: &str) -> Vec<Map> {
    map.iter().map(|(key, item)| map! { key_name => key, value_name => item }).collect()
}

fn merge(call: &FunctionCall<'_>, mut base: Map, over: &Value) -> Result<Map> {
    let not_a_map =
        || over.as_gap().cloned().unwrap_or_else(|| error(format!("can only merge dicts, got '{}'", over.type_name())));
    let over = over.as_map().ok_or_else(not_a_map)?;
    // A copy spares hashing every key again.
    if base.is_empty() {
        return Ok(over.clone());
    }
    for (key, new) in over {
        let merged = match (base.get(key), new) {
            (Some(Value::Map(old)), Value::Map(_)) if call.flag("recursive") => {
                merge(call, (**old).clone(), new)?.into()
            }
            (Some(Value::List(old)), Value::List(new)) => {
                merge_lists(&call.text_or("list_merge", "replace"), old, new)?
            }
            _ => new.clone(),
        };
        base.insert(key.clone(), merged);
    }
    Ok(base)
}

fn merge_lists(how: &str, old: &Arc<List>, new: &Arc<List>) -> Result {
    let kept = old.iter().filter(|item| !(how.ends_with("_rp") && new.contains(item)));
    match how {
        "replace" => Ok(Value::List(new.clone())),
        "keep" => Ok(Value::List(old.clone())),
        "append" | "append_rp" => Ok(kept.chain(new.iter()).collect()),
        "prepend" | "prepend_rp" => Ok(new.iter().chain(kept).collect()),
        _ => Err(error("`list_merge` must be replace, keep, append, prepend, append_rp or prepend_rp")),
    }
}

fn lists_mergeby(call: &FunctionCall<'_>) -> Result {
    let (index, lists) = call.rest.split_last().ok_or_else(|| error("the key to merge by is missing"))?;
    let mut merged = indexmap::IndexMap::<Value, Map>::new();
    for record in flatten(&[std::slice::from_ref(&call.input), lists].concat(), -1, true) {
        let fields = record.as_map().ok_or_else(|| error("the lists must hold dicts"))?;
        if let Some(key) = fields.get(index) {
            let entry = merged.entry(key.clone()).or_default();
            *entry = merge(call, std::mem::take(entry), &record)?;
        }
    }
    let mut merged: Vec<_> = merged.into_iter().collect();
    sort_by_key(&mut merged, |(key, _)| key, false)?;
    Ok(merged.into_iter().map(|(_, record)| record).collect())
}
