//! Every filter of Jinja and ansible-core, and some of other collections.

mod encoding;
mod lists;
mod maps;
pub mod network;
mod numbers;
mod paths;
mod random;
mod text;

use std::sync::OnceLock;

pub use encoding::password_hash;
pub use lists::{flatten, product, subelements, zip};
pub use maps::to_items;
pub use paths::matching_files;
use rackwright_core::value::{Gap, Value};
pub use random::random_text;
pub use text::pattern;

use super::function::{self, Function, lenient, shallow};
use super::{Result, dates, error};

/// The program's own filters.
pub(crate) static ADDED: OnceLock<&[Function]> = OnceLock::new();

pub fn find(name: &str) -> Result<&'static Function> {
    function::find("filter", &tables(), name)
}

pub fn tables() -> [&'static [Function]; 11] {
    [
        GENERAL,
        text::FILTERS,
        lists::FILTERS,
        maps::FILTERS,
        numbers::FILTERS,
        encoding::FILTERS,
        paths::FILTERS,
        random::FILTERS,
        dates::FILTERS,
        network::FILTERS,
        ADDED.get().copied().unwrap_or_default(),
    ]
}

static GENERAL: &[Function] = &[
    lenient("default d", "default_value boolean", |c| {
        let is_missing = match c.input.as_gap() {
            Some(gap) => matches!(gap, Gap::Undefined(_)),
            None => c.flag("boolean") && !c.templar.settle(&c.input).truthy(),
        };
        Ok(if is_missing { c.named.get("default_value").cloned().unwrap_or("".into()) } else { c.input.clone() })
    }),
    lenient("mandatory", "msg", |c| match c.input.as_gap() {
        Some(Gap::Undefined(why)) => Err(error(c.text_or("msg", &format!("Mandatory variable not defined: {why}")))),
        _ => Ok(c.input.clone()),
    }),
    lenient("ternary", "true_val false_val none_val", |c| match c.get("none_val") {
        _ if c.input.as_gap().is_some() => Ok(c.input.clone()),
        Some(for_none) if c.input.is_null() => Ok(for_none.clone()),
        _ => c.need(if c.templar.settle(&c.input).truthy() { "true_val" } else { "false_val" }).cloned(),
    }),
    shallow("type_debug", "", |c| Ok(c.input.type_name().into())),
    shallow("bool", "", |c| {
        let is_true = |text: &str| ["yes", "on", "1", "true"].contains(&text.to_lowercase().as_str());
        Ok(c.input.as_str().map_or(c.input == Value::Int(1), is_true).into())
    }),
];
