//! Filters over maps and records.

use std::sync::Arc;

use rackwright_core::value::json::{self, Json};
use rackwright_core::value::python::sort_by_key;
use rackwright_core::value::{List, Map, Value, map};

use super::lists::flatten;
use crate::template::function::{Function, FunctionCall, lenient, shallow, strict};
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    shallow("items", "", |c| Ok(c.input_map()?.iter().map(|(key, item)| vec![key, item]).collect())),
    shallow("dict2items", "key_name value_name", |c| {
        Ok(to_items(c.input_map()?, &c.text_or("key_name", "key"), &c.text_or("value_name", "value")).into())
    }),
    shallow("community.general.dict_kv dict_kv", "key", |c| Ok(map! { c.need("key")? => &c.input }.into())),
    shallow("items2dict", "key_name value_name", |c| {
        let (key, value) = (c.text_or("key_name", "key"), c.text_or("value_name", "value"));
        let entry = |item: &Value| item.get(&key).cloned().zip(item.get(&value).cloned());
        let entries = c.input.as_list().and_then(|items| items.iter().map(entry).collect::<Option<Map>>());
        entries
            .map(Value::from)
            .ok_or_else(|| error(format!("needs a list of dicts that each have '{key}' and '{value}'")))
    }),
    shallow("dictsort", "case_sensitive by reverse", |c| {
        let keyed = c.input_map()?.iter().map(|(key, item)| {
            let by = if c.text_or("by", "key") == "value" { item } else { key };
            (
                by.as_str()
                    .filter(|_| !c.flag("case_sensitive"))
                    .map_or_else(|| by.clone(), |text| text.to_lowercase().into()),
                vec![key, item],
            )
        });
        let mut keyed: Vec<_> = keyed.collect();
        sort_by_key(&mut keyed, |(by, _)| by, c.flag("reverse"))?;
        Ok(keyed.into_iter().map(|(_, pair)| pair).collect())
    }),
    shallow("combine", "* recursive list_merge", |c| {
        flatten(&[std::slice::from_ref(&c.input), &c.rest].concat(), 1, true)
            .iter()
            .try_fold(Map::new(), |base, over| merge(c, base, over))
            .map(Value::from)
    }),
    shallow("community.general.lists_mergeby lists_mergeby", "* recursive list_merge", lists_mergeby),
    lenient("extract", "container morekeys", |c| {
        let more = c.get("morekeys").map(Value::listed).unwrap_or_default();
        Ok([&c.input]
            .into_iter()
            .chain(&more)
            .fold(c.need("container")?.clone(), |owner, key| c.templar.item(&owner, key)))
    }),
    lenient("attr", "name", |c| match c.input {
        Value::Map(_) => Ok(Value::undefined(format!("a dict has no attribute {:?}", c.need("name")?))),
        _ => Ok(c.templar.attribute(&c.input, &c.text("name")?)),
    }),
    shallow("rekey_on_member", "key duplicates", |c| {
        let mut rekeyed = Map::new();
        for record in c.input.as_map().map_or_else(|| c.items(), |map| Ok(map.values().cloned().collect()))? {
            let key = c.templar.complete(&c.templar.item(&record, c.need("key")?)).map_err(error)?;
            if rekeyed.insert(key.clone(), record).is_some() && c.text_or("duplicates", "error") != "overwrite" {
                return Err(error(format!("the key {key:?} is not unique")));
            }
        }
        Ok(rekeyed.into())
    }),
    strict("community.general.json_query json_query", "expr", json_query),
];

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

fn json_query(call: &FunctionCall<'_>) -> Result {
    // Python's library still reads a backtick literal that is not JSON as text.
    let mut query = call.text("expr")?;
    for literal in Pattern::new(r"`(?:\\.|[^`\\])*`")?.find_all(&query.clone())?.iter().rev().map(regex::span) {
        let inside = literal.start + 1..literal.end - 1;
        if json::parse(&query[inside.clone()]).is_err() {
            query.replace_range(inside.clone(), &Json::from(query[inside].trim_start()).to_string());
        }
    }
    let found = jmespath::compile(&query)
        .and_then(|query| query.search(call.input.to_json()))
        .map_err(|fault| error(fault.reason))?;
    Ok(restore_key_order(serde_json::to_value(&*found).map_err(error)?.into(), &call.input, &query))
}

/// jmespath sorts keys. A map that stands in the input gets its order from there, a new one from the query.
fn restore_key_order(found: Value, input: &Value, query: &str) -> Value {
    fn collect<'a>(value: &'a Value, orders: &mut std::collections::HashMap<Vec<String>, &'a Map>) {
        value.as_list().into_iter().flatten().for_each(|item| collect(item, orders));
        if let Some(map) = value.as_map() {
            let mut keys: Vec<_> = map.keys().map(Value::to_string).collect();
            keys.sort();
            orders.entry(keys).or_insert(map);
            map.values().for_each(|item| collect(item, orders));
        }
    }
    fn reorder(value: &Value, orders: &std::collections::HashMap<Vec<String>, &Map>, query: &str) -> Value {
        match value {
            Value::List(items) => items.iter().map(|item| reorder(item, orders, query)).collect(),
            Value::Map(map) => {
                let original = orders.get(&map.keys().map(Value::to_string).collect::<Vec<_>>());
                let mut map: Map = map.iter().map(|(key, item)| (key.clone(), reorder(item, orders, query))).collect();
                map.sort_by_cached_key(|key, _| {
                    original
                        .map_or_else(|| query.replace('"', "").find(&format!("{key}:")), |map| map.get_index_of(key))
                });
                map.into()
            }
            other => other.clone(),
        }
    }
    let mut orders = std::collections::HashMap::new();
    collect(input, &mut orders);
    reorder(&found, &orders, query)
}
