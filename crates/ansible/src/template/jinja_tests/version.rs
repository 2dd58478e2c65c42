//! The test `version`.

use std::cmp::Ordering;

use rackwright_core::value::Value;
use rackwright_core::value::python::compare;

use crate::template::function::FunctionCall;
use crate::template::regex::{Captures, Pattern};
use crate::template::{Result, error};

/// In the order in which they come.
enum Stage {
    Development,
    Alpha,
    Beta,
    Candidate,
    Release,
}

pub fn version(call: &FunctionCall<'_>) -> Result {
    if call.get("strict").is_some() && call.get("version_type").is_some() {
        return Err(error("give either `strict` or `version_type`"));
    }
    if !call.input.truthy() || !call.need("version")?.truthy() {
        return Err(error("a version cannot be empty"));
    }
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
    const SEMANTIC: &str = r"^((?:(?:0|[1-9]\d*)\.){2}(?:0|[1-9]\d*))(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$";
    const PEP_440: &str = concat!(
        r"(?i)^\s*v?(?:(?P<epoch>\d+)!)?(?P<release>\d+(?:\.\d+)*)",
        r"(?:[._-]?(?P<stage>alpha|a|beta|b|preview|pre|c|rc)[._-]?(?P<pre>\d*))?",
        r"(?:-(?P<bare_post>\d+)|[._-]?(?:post|rev|r)[._-]?(?P<post>\d*))?",
        r"(?:[._-]?dev[._-]?(?P<dev>\d*))?(?:\+(?P<local>[a-z\d]+(?:[._-][a-z\d]+)*))?\s*$",
    );
    let read =
        |shape| Pattern::new(shape)?.search(text)?.ok_or_else(|| error(format!("{text:?} is not a {scheme} version")));
    let (found, label) = match scheme {
        "loose" => return Ok(parts(text, r"\d+|[a-z]+|[^\da-z.]+")?.into()),
        "pep440" => return pep_440_key(&read(PEP_440)?),
        "strict" => (read(r"^(\d+\.\d+(?:\.\d+)?)([ab]\d+)?$")?, r"\d+|[ab]"),
        "semver" | "semantic" => (read(SEMANTIC)?, r"[^.]+"),
        other => return Err(error(format!("there is no version type `{other}`"))),
    };
    let labels = parts(found.get(2).map_or("", |suffix| suffix.as_str()), label)?;
    let is_release = labels.is_empty();
    let numbers_first: Value = labels.into_iter().map(|label| vec![label.as_str().is_some().into(), label]).collect();
    Ok(vec![release(&found[1]), is_release.into(), numbers_first].into())
}

/// `1.0` is `1.0.0`.
fn release(dotted: &str) -> Value {
    let mut numbers: Vec<_> = dotted.split('.').map(number_or_text).collect();
    while numbers.pop_if(|last| !last.truthy()).is_some() {}
    numbers.into()
}

fn pep_440_key(found: &Captures<'_>) -> Result {
    let part = |name| found.name(name).map(|part| part.as_str().to_lowercase());
    let number = |name| part(name).map(|digits| digits.parse::<i128>().unwrap_or(0));
    let post = number("post").or(number("bare_post"));
    let stage = match part("stage").as_deref() {
        None if post.is_none() && number("dev").is_some() => Stage::Development,
        Some("a" | "alpha") => Stage::Alpha,
        Some("b" | "beta") => Stage::Beta,
        Some(_) => Stage::Candidate,
        None => Stage::Release,
    };
    let local = parts(&part("local").unwrap_or_default(), r"[a-z\d]+")?;
    let numbers_last: Value = local.into_iter().map(|label| vec![label.as_str().is_none().into(), label]).collect();
    let suffixes =
        vec![stage as i128, number("pre").unwrap_or(0), post.unwrap_or(-1), number("dev").unwrap_or(i128::MAX)];
    let epoch = number("epoch").unwrap_or(0);
    Ok(vec![epoch.into(), release(&part("release").unwrap_or_default()), suffixes.into(), numbers_last].into())
}

fn parts(text: &str, pattern: &str) -> Result<Vec<Value>> {
    Ok(Pattern::new(pattern)?.find_all(text)?.iter().map(|found| number_or_text(&found[0])).collect())
}

fn number_or_text(part: &str) -> Value {
    part.parse().map_or_else(|_| part.into(), Value::Int)
}
