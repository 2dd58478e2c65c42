//! Filters over maps and records.

use std::sync::Arc;

use rackwright_core::value::python::sort_by_key;
use rackwright_core::value::{Dict, Gap, List, Map, Sequence, Value, map};

use super::json_query::json_query;
use super::lists::{case_folded, flatten};
use crate::template::comparison::Comparison;
use crate::template::failure::{hashable, usable};
use crate::template::function::{Function, FunctionCall, lenient, shallow, strict};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    shallow("items", "", |call| {
        Ok(call.input_map()?.iter().map(|(key, item)| Sequence::Tuple.of([key, item])).collect())
    }),
    shallow("dict2items", "key_name value_name", dict2items),
    shallow("community.general.dict_kv dict_kv", "key", |call| Ok(map! { call.need("key")? => &call.input }.into())),
    shallow("items2dict", "key_name value_name", items2dict),
    shallow("dictsort", "case_sensitive by reverse", dictsort),
    shallow("combine", "* **", combine),
    shallow("community.general.lists_mergeby lists_mergeby", "* recursive list_merge", lists_mergeby),
    lenient("extract", "container morekeys", extract),
    lenient("attr", "name", attr),
    shallow("rekey_on_member", "key duplicates", rekey_on_member),
    strict("community.general.json_query json_query", "expr", json_query),
];

fn dict2items(call: &FunctionCall<'_>) -> Result {
    let not_a_map = || error(format!("dict2items requires a dictionary, got '{}'", call.input.type_name()));
    let map = call.input.as_map().ok_or_else(not_a_map)?;
    map.values().try_for_each(usable)?;
    Ok(to_items(map, &call.text_or("key_name", "key"), &call.text_or("value_name", "value")).into())
}

fn items2dict(call: &FunctionCall<'_>) -> Result {
    let key_name = call.text_or("key_name", "key");
    let value_name = call.text_or("value_name", "value");
    let requires = |what: &str| error(format!("items2dict requires {what}"));
    let mut entries = Map::new();
    for item in call.input.as_list().ok_or_else(|| requires("a list"))? {
        usable(item)?;
        item.as_map().ok_or_else(|| requires("a list of dictionaries"))?;
        let (key, value) = item.get(&key_name).zip(item.get(&value_name)).ok_or_else(|| {
            requires(&format!("each dictionary in the list to contain the keys '{key_name}' and '{value_name}'"))
        })?;
        usable(value)?;
        entries.insert(hashable(&call.templar.complete(key)?)?.clone(), value.clone());
    }
    Ok(entries.into())
}

fn dictsort(call: &FunctionCall<'_>) -> Result {
    let by_value = call.text_or("by", "key") == "value";
    let mut keyed = Vec::new();
    for (key, item) in call.input_map()? {
        usable(item)?;
        let by = if by_value { item } else { key };
        keyed.push((case_folded(call, by.clone()), Sequence::Tuple.of([key, item])));
    }
    sort_by_key(&mut keyed, |(by, _)| by, call.flag("reverse"))?;
    Ok(keyed.into_iter().map(|(_, pair)| pair).collect())
}

fn combine(call: &FunctionCall<'_>) -> Result {
    if call.named.keys().any(|name| !matches!(name.as_str(), Some("recursive" | "list_merge"))) {
        return Err(error("'recursive' and 'list_merge' are the only valid keyword arguments"));
    }
    let mut given = flatten(&[std::slice::from_ref(&call.input), &call.rest].concat(), 1, true);
    for value in &given {
        if let Value::Map(dict) = value
            && !dict.is_large_and_plain()
        {
            dict.values().try_for_each(usable)?;
        }
    }
    // From the right, which matters where a key has a dict in some and something else in others.
    let mut combined = given.pop().unwrap_or_else(|| Map::new().into());
    for under in given.iter().rev() {
        combined = Value::Map(merge(call, as_dict(under)?, as_dict(&combined)?)?);
    }
    Ok(combined)
}

fn as_dict(value: &Value) -> Result<&Arc<Dict>> {
    match value {
        Value::Map(dict) => Ok(dict),
        Value::Gap(gap) if !value.is_omit() => Err(Gap::clone(gap)),
        other => Err(error(format!("failed to combine variables, expected dicts but got '{}'", other.type_name()))),
    }
}

fn extract(call: &FunctionCall<'_>) -> Result {
    usable(&call.input)?;
    let mut found = call.templar.item(call.need("container")?, &call.input);
    for key in call.get("morekeys").map(|keys| call.templar.settle(keys).listed()).unwrap_or_default() {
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
    let may_overwrite = match call.text_or("duplicates", "error").as_str() {
        "error" => false,
        "overwrite" => true,
        other => return Err(error(format!("the duplicates parameter to rekey_on_member has unknown value `{other}`"))),
    };
    let records = match &call.input {
        Value::Map(map) => map.values().cloned().collect(),
        Value::List(_) => call.items()?,
        _ => return Err(error("Type is not a valid list, set, or dict")),
    };
    let member = call.need("key")?;
    let mut rekeyed = Map::new();
    for record in &records {
        let fields = record.as_map().ok_or_else(|| error("List item is not a valid dict"))?;
        let key = fields.get(member).ok_or_else(|| error(format!("the key {member:?} was not found")))?;
        let key = call.templar.complete(key)?;
        if rekeyed.insert(hashable(&key)?.clone(), record.clone()).is_some() && !may_overwrite {
            return Err(error(format!("the key {key:?} is not unique, cannot convert to dict")));
        }
    }
    Ok(rekeyed.into())
}

pub fn to_items(map: &Map, key_name: &str, value_name: &str) -> Vec<Map> {
    map.iter().map(|(key, item)| map! { key_name => key, value_name => item }).collect()
}

fn merge(call: &FunctionCall<'_>, base: &Arc<Dict>, over: &Arc<Dict>) -> Result<Arc<Dict>> {
    // Ansible does not append a dict's lists to those of an equal one.
    if base.is_empty()
        || Comparison::of_function(call.templar).equal(&Value::Map(base.clone()), &Value::Map(over.clone()))?
    {
        return Ok(over.clone());
    }
    let mut changes = Map::new();
    for (key, new) in over.iter() {
        let merged = match (base.get(key), new) {
            (Some(Value::Map(old)), Value::Map(new)) if call.flag("recursive") => Value::Map(merge(call, old, new)?),
            (Some(Value::List(old)), Value::List(new)) => {
                merge_lists(&call.text_or("list_merge", "replace"), old, new)?
            }
            _ => new.clone(),
        };
        changes.insert(key.clone(), merged);
    }
    Ok(Arc::new(Dict::updated(base, &changes)))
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
    let mut merged = indexmap::IndexMap::<Value, Arc<Dict>>::new();
    for record in flatten(&[std::slice::from_ref(&call.input), lists].concat(), -1, true) {
        let fields = record.as_map().ok_or_else(|| error("the lists must hold dicts"))?;
        if let Some(key) = fields.get(index) {
            let entry = merged.entry(key.clone()).or_default();
            *entry = merge(call, entry, as_dict(&record)?)?;
        }
    }
    let mut merged: Vec<_> = merged.into_iter().collect();
    sort_by_key(&mut merged, |(key, _)| key, false)?;
    Ok(merged.into_iter().map(|(_, record)| Value::Map(record)).collect())
}
