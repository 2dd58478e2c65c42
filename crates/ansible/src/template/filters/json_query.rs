//! The filter `json_query`: JMESPath as Python's library has it.

use std::collections::HashMap;

use rackwright_core::value::json::{self, Json};
use rackwright_core::value::{Map, Value};

use crate::template::function::FunctionCall;
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub fn json_query(call: &FunctionCall<'_>) -> Result {
    let query = with_json_literals(&call.text("expr")?)?;
    let input = call.templar.finish(&call.input)?;
    let found = jmespath::compile(&query).and_then(|query| query.search(input.to_json()));
    let found = found.map_err(|fault| error(fault.reason))?;
    let found = serde_json::to_value(&*found).map_err(error)?;
    let mut order = KeyOrder { originals: HashMap::new(), query: query.replace('"', "") };
    order.learn_from(&input);
    Ok(order.restore(&found.into()))
}

/// Python's library still reads a backtick literal that is not JSON as text.
fn with_json_literals(query: &str) -> Result<String> {
    let mut rewritten = query.to_owned();
    for literal in Pattern::new(r"`(?:\\.|[^`\\])*`")?.find_all(query)?.iter().rev().map(regex::span) {
        let inside = literal.start + 1..literal.end - 1;
        let text = &query[inside.clone()];
        if json::parse(text).is_err() {
            rewritten.replace_range(inside, &Json::from(text.trim_start()).to_string());
        }
    }
    Ok(rewritten)
}

/// jmespath sorts keys. A map that stands in the input gets its order from there, a new one from the query.
struct KeyOrder<'a> {
    /// The input's maps, by their sorted keys.
    originals: HashMap<Vec<String>, &'a Map>,
    /// Without quotes.
    query: String,
}

impl<'a> KeyOrder<'a> {
    fn learn_from(&mut self, value: &'a Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.learn_from(item)),
            Value::Map(map) => {
                let mut keys = keys_of(map);
                keys.sort();
                self.originals.entry(keys).or_insert(map);
                map.values().for_each(|item| self.learn_from(item));
            }
            _ => {}
        }
    }

    fn restore(&self, value: &Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(|item| self.restore(item)).collect(),
            Value::Map(map) => {
                let original = self.originals.get(&keys_of(map));
                let mut map: Map = map.iter().map(|(key, item)| (key.clone(), self.restore(item))).collect();
                map.sort_by_cached_key(|key, _| match original {
                    Some(original) => original.get_index_of(key),
                    None => self.query.find(&format!("{key}:")),
                });
                map.into()
            }
            other => other.clone(),
        }
    }
}

fn keys_of(map: &Map) -> Vec<String> {
    map.keys().map(Value::to_string).collect()
}
