//! The methods of Python's `dict`, which `hostvars` and `vars` have too.

use rackwright_core::value::{Map, Sequence, Value};

use super::in_place::change_map;
use crate::template::failure::hashable;
use crate::template::function::{Function, FunctionCall, lenient, shallow};
use crate::template::objects::AllHosts;
use crate::template::shared::Shared;
use crate::template::{Result, error};

pub static METHODS: &[Function] = &[
    lenient("keys", "", |call| Ok(call.items()?.into())),
    lenient("values", "", |call| Ok(call.items()?.iter().map(|key| call.templar.item(&call.input, key)).collect())),
    lenient("items", "", items),
    lenient("get", "key default", get),
    shallow("copy", "", |call| Ok(call.input.clone())),
    lenient("update", "* **", update),
    lenient("setdefault", "key default", setdefault),
    lenient("pop", "key default", pop),
    lenient("popitem", "", popitem),
    lenient("clear", "", clear),
];

fn items(call: &FunctionCall<'_>) -> Result {
    let pair = |key: &Value| Sequence::Tuple.of([key.clone(), call.templar.item(&call.input, key)]);
    Ok(call.items()?.iter().map(pair).collect())
}

fn get(call: &FunctionCall<'_>) -> Result {
    let key = call.templar.complete(call.need("key")?)?;
    call.check_arguments()?;
    let has_key = match &call.input {
        Value::Map(map) => map.contains_key(&key),
        // In Ansible, a host that is not there is undefined, whatever the default.
        hosts if hosts.as_object::<AllHosts>().is_some() => true,
        _ => call.items()?.contains(&key),
    };
    Ok(if has_key { call.templar.item(&call.input, &key) } else { call.get("default").into() })
}

fn update(call: &FunctionCall<'_>) -> Result {
    let more = given_entries(call)?;
    change_map(call, |map| {
        map.extend(more.iter().map(|(key, item)| (key.clone(), Shared::wrap(item))));
        Ok(())
    })
}

fn setdefault(call: &FunctionCall<'_>) -> Result {
    let key = call.templar.complete(call.need("key")?)?;
    let default = || Shared::wrap(&call.get("default").into());
    change_map(call, |map| Ok(map.entry(key).or_insert_with(default).clone()))
}

fn pop(call: &FunctionCall<'_>) -> Result {
    let key = call.templar.complete(call.need("key")?)?;
    let default = call.named.get("default").cloned();
    change_map(call, |map| map.shift_remove(&key).or(default).ok_or_else(|| error(format!("no key {key:?}"))))
}

fn popitem(call: &FunctionCall<'_>) -> Result {
    change_map(call, |map| {
        let (key, item) = map.pop().ok_or_else(|| error("the dict is empty"))?;
        Ok(Sequence::Tuple.of([key, item]))
    })
}

fn clear(call: &FunctionCall<'_>) -> Result {
    change_map(call, |map| {
        map.clear();
        Ok(())
    })
}

/// The arguments of `dict(...)`: maps or lists of pairs, then names.
pub fn given_entries(call: &FunctionCall<'_>) -> Result<Map> {
    call.check_arguments()?;
    let mut entries = Map::new();
    for source in &call.rest {
        for member in call.templar.iterate(source)? {
            if !matches!(Shared::peek(source), Value::List(_) | Value::Text(_)) {
                entries.insert(member.clone(), call.templar.item(source, &member));
            } else if let [key, item] = &call.templar.iterate(&member)?[..] {
                entries.insert(hashable(&call.templar.complete(key)?)?.clone(), item.clone());
            } else {
                return Err(error("each item must be a pair"));
            }
        }
    }
    entries.extend(call.named.clone());
    Ok(entries)
}
