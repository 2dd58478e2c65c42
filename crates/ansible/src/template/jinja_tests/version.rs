//! The test `version`.

use std::cmp::Ordering;

use rackwright_core::value::Value;
use rackwright_core::value::python::compare;

use crate::template::function::FunctionCall;
use crate::template::regex::Pattern;
use crate::template::{Result, error};

/// A shorter release number is filled up with zeros.
const RELEASE_PARTS: usize = 8;

/// In the order in which they come.
enum Stage {
    Development,
    Prerelease,
    Release,
    Postrelease,
}

pub fn version(call: &FunctionCall<'_>) -> Result {
    let scheme = call.text_or("version_type", if call.flag("strict") { "strict" } else { "loose" });
    let own = sort_key(&call.input_text(), &scheme)?;
    let other = sort_key(&call.text("version")?, &scheme)?;
    let order = compare(&own, &other)?;
    let holds: fn(Ordering) -> bool = match call.text_or("operator", "eq").as_str() {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => return Err(error(format!("there is no operator `{other}`"))),
    };
    Ok(holds(order).into())
}

/// A list that orders as the version does.
fn sort_key(text: &str, scheme: &str) -> Result {
    if text.is_empty() {
        return Err(error("a version cannot be empty"));
    }
    let shape = match scheme {
        "loose" => return Ok(parts(text, r"\d+|[a-z]+|[^\da-z.]+")?.into()),
        "strict" => r"^(\d+\.\d+(?:\.\d+)?)([ab]\d+)?$",
        "semver" | "semantic" => r"^(\d+\.\d+\.\d+)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$",
        "pep440" => r"^v?(\d+(?:\.\d+)*)[._-]?((?:a|b|rc|dev|post)\d*)?$",
        other => return Err(error(format!("there is no version type `{other}`"))),
    };
    let found = Pattern::new(shape)?.search(text)?;
    let found = found.ok_or_else(|| error(format!("{text:?} is not a {scheme} version")))?;
    let mut release: Vec<_> = found[1].split('.').map(number_or_text).collect();
    release.resize(RELEASE_PARTS, 0.into());
    let suffix = found.get(2).map_or("", |suffix| suffix.as_str());
    let labels = parts(suffix, if scheme.starts_with("sem") { r"[^.]+" } else { r"\d+|[a-z]+" })?;
    let numbers_first: Value = labels.into_iter().map(|label| vec![label.as_str().is_some().into(), label]).collect();
    Ok(vec![release.into(), Value::Int(stage(suffix, scheme) as i128), numbers_first].into())
}

fn stage(suffix: &str, scheme: &str) -> Stage {
    match scheme {
        "pep440" if suffix.starts_with("dev") => Stage::Development,
        "pep440" if suffix.starts_with("post") => Stage::Postrelease,
        _ if suffix.is_empty() => Stage::Release,
        _ => Stage::Prerelease,
    }
}

fn parts(text: &str, pattern: &str) -> Result<Vec<Value>> {
    Ok(Pattern::new(pattern)?.find_all(text)?.iter().map(|found| number_or_text(&found[0])).collect())
}

fn number_or_text(part: &str) -> Value {
    part.parse().map_or_else(|_| part.into(), Value::Int)
}
