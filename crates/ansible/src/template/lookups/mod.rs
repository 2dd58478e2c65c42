//! Lookups: `lookup(...)`, `query(...)` and `with_*`.

mod files;
mod general;
mod generated;
mod password;
mod tables;
mod terms;

use std::sync::OnceLock;

use rackwright_core::value::{Map, Value};

use super::function::{self, Arguments, Function, FunctionCall};
use super::{Result, Templar, error, operators};

/// The program's own lookups.
pub(crate) static ADDED: OnceLock<&[Function]> = OnceLock::new();

pub fn find(name: &str) -> Result<&'static Function> {
    let added = ADDED.get().copied().unwrap_or_default();
    function::find(
        "lookup",
        [general::LOOKUPS, files::LOOKUPS, tables::LOOKUPS, generated::LOOKUPS, added].into_iter(),
        name,
    )
}

pub fn has_lookup(name: &str) -> Result<()> {
    find(name).map(drop)
}

pub fn run(templar: &Templar<'_>, name: &str, terms: Vec<Value>, options: Map) -> Result {
    templar.lookup(name)?.call(templar, Value::Null, Arguments { positional: terms, named: options })
}

/// `lookup` gives one result as it is and joins several texts with commas; `query` always gives a list.
pub fn call(call: &FunctionCall<'_>, always_list: bool) -> Result {
    let (name, terms) = call.rest.split_first().ok_or_else(|| error("the lookup's name is missing"))?;
    let name = call.templar.complete(name)?.to_string();
    call.templar.lookup(&name).map_err(|why| error(format!("The lookup plugin '{name}' was not found: {why}")))?;
    let mut options = call.named.clone();
    let as_list = options.shift_remove("wantlist").is_some_and(|wanted| wanted.truthy()) || always_list;
    let on_error = options.shift_remove("errors").map_or("strict".into(), |mode| mode.to_string());
    let found = match run(call.templar, &name, terms.to_vec(), options) {
        Err(fault) if on_error == "warn" || on_error == "ignore" => {
            if on_error == "warn" {
                tracing::warn!("{fault}");
            }
            return Ok(if as_list { Vec::<Value>::new().into() } else { Value::Null });
        }
        other => other?,
    };
    if as_list { Ok(found) } else { as_one(call.templar, found) }
}

fn as_one(templar: &Templar<'_>, found: Value) -> Result {
    match found.as_list() {
        Some([only]) => Ok(only.clone()),
        Some(several @ [_, ..]) if several.iter().all(|item| item.as_str().is_some()) => {
            let separated: Vec<Value> = several.iter().flat_map(|item| [",".into(), item.clone()]).skip(1).collect();
            operators::concatenate(templar, &separated)
        }
        _ => Ok(found),
    }
}
