//! Jinja's and Ansible's tests: what follows `is`.

mod version;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use minijinja::machinery::ast::BinOpKind as Op;
use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Value};
use version::version;

use super::comparison::Comparison;
use super::failure::hashable;
use super::filters::Url;
use super::function::{self, Function, FunctionCall, lenient, shallow, strict};
use super::objects::{Callable, Macro, NoElse};
use super::{Result, error, methods, network, operators};

pub fn find(name: &str) -> Result<&'static Function> {
    function::find("test", [TESTS, network::TESTS].into_iter(), name)
}

pub static TESTS: &[Function] = &[
    lenient("defined", "", |call| is_defined(call).map(Value::from)),
    lenient("undefined", "", |call| is_defined(call).map(|defined| (!defined).into())),
    shallow("none", "", |call| Ok(call.input.is_null().into())),
    shallow("boolean", "", |call| Ok(matches!(call.input, Value::Bool(_)).into())),
    shallow("true", "", |call| Ok(matches!(call.input, Value::Bool(true)).into())),
    shallow("false", "", |call| Ok(matches!(call.input, Value::Bool(false)).into())),
    shallow("integer", "", |call| Ok((call.input.type_name() == "int").into())),
    shallow("float", "", |call| Ok(matches!(call.input, Value::Float(_)).into())),
    shallow("number", "", |call| Ok(call.input.as_float().is_some().into())),
    shallow("string", "", |call| Ok(call.input.as_str().is_some().into())),
    shallow("mapping", "", |call| Ok(call.input.as_map().is_some().into())),
    shallow("sequence iterable", "", |call| {
        Ok(matches!(call.input, Value::Text(_) | Value::List(_) | Value::Map(_)).into())
    }),
    shallow("callable", "", is_callable),
    shallow("truthy", "convert_bool", |call| Ok(is_truthy(call).into())),
    shallow("falsy", "convert_bool", |call| Ok((!is_truthy(call)).into())),
    strict("nan isnan", "", |call| Ok(call.input.as_float().is_some_and(f64::is_nan).into())),
    shallow("escaped", "", |call| Ok(call.input.is_markup().into())),
    strict("lower", "", methods::is_lower),
    strict("upper", "", methods::is_upper),
    strict("even", "", |call| leaves(call, &2.into(), 0)),
    strict("odd", "", |call| leaves(call, &2.into(), 1)),
    strict("divisibleby", "num", |call| leaves(call, call.need("num")?, 0)),
    shallow("eq equalto ==", "other", |call| operate(call, Op::Eq)),
    shallow("ne !=", "other", |call| operate(call, Op::Ne)),
    shallow("lt lessthan <", "other", |call| operate(call, Op::Lt)),
    shallow("le <=", "other", |call| operate(call, Op::Lte)),
    shallow("gt greaterthan >", "other", |call| operate(call, Op::Gt)),
    shallow("ge >=", "other", |call| operate(call, Op::Gte)),
    shallow("in", "seq", |call| {
        Comparison::of_function(call.templar).contains(call.need("seq")?, &call.input).map(Value::from)
    }),
    shallow("contains", "value", |call| {
        Comparison::of_function(call.templar).contains(&call.input, call.need("value")?).map(Value::from)
    }),
    shallow("sameas", "other", is_same_as),
    shallow("any", "", |call| has_item(call, true).map(Value::from)),
    shallow("all", "", |call| has_item(call, false).map(|found| (!found).into())),
    shallow("subset issubset", "other", |call| is_subset(call, &call.input, call.need("other")?)),
    shallow("superset issuperset", "other", |call| is_subset(call, call.need("other")?, &call.input)),
    strict("filter", "", |call| Ok(call.templar.filter(&call.input_text()).is_ok().into())),
    strict("test", "", |call| Ok(call.templar.test(&call.input_text()).is_ok().into())),
    strict("match", "pattern ignorecase multiline", |call| matches(call, "match")),
    strict("search", "pattern ignorecase multiline", |call| matches(call, "search")),
    strict("regex", "pattern ignorecase multiline match_type", |call| {
        matches(call, &call.text_or("match_type", "search"))
    }),
    strict("version version_compare", "version operator strict version_type", version),
    shallow("failed failure", "", |call| outcome(call, "failed", true)),
    shallow("succeeded success successful", "", |call| outcome(call, "failed", false)),
    shallow("changed change", "", |call| outcome(call, "changed", true)),
    shallow("skipped skip", "", |call| outcome(call, "skipped", true)),
    shallow("unreachable", "", |call| outcome(call, "unreachable", true)),
    shallow("reachable", "", |call| outcome(call, "unreachable", false)),
    shallow("timedout", "", |call| Ok(call.input_map().map(|_| call.input["timedout"]["period"].truthy())?.into())),
    shallow("started", "", |call| Ok(call.input_map()?.get("started").is_none_or(Value::truthy).into())),
    shallow("finished", "", |call| Ok(call.input_map()?.get("finished").is_none_or(Value::truthy).into())),
    strict("abs is_abs", "", |call| path_is(call, Path::is_absolute)),
    strict("exists", "", |call| path_is(call, |path| files::is_file(path) || files::is_dir(path))),
    strict("file is_file", "", |call| path_is(call, files::is_file)),
    strict("directory is_dir", "", |call| path_is(call, files::is_dir)),
    strict("link is_link", "", |call| path_is(call, Path::is_symlink)),
    strict("link_exists", "", |call| path_is(call, |path| path.symlink_metadata().is_ok())),
    strict("mount is_mount", "", |call| path_is(call, is_mount)),
    strict("same_file is_same_file", "other", is_same_file),
    strict("vault_encrypted", "", |call| Ok(Vault::is_encrypted(call.input_text().as_bytes()).into())),
    strict("vaulted_file", "", is_vaulted_file),
    strict("uri", "schemes", |call| Ok(parsed_uri(call).is_some().into())),
    strict("url", "schemes", |call| {
        Ok(parsed_uri(call).is_some_and(|uri| !uri.text("netloc").is_empty() || uri.scheme() == "file").into())
    }),
    strict("urn", "", |call| Ok(parsed_uri(call).is_some_and(|uri| uri.scheme() == "urn").into())),
];

fn is_callable(call: &FunctionCall<'_>) -> Result {
    Ok((call.input.as_object::<Callable>().is_some() || call.input.as_object::<Macro>().is_some()).into())
}

fn is_same_as(call: &FunctionCall<'_>) -> Result {
    let other = call.need("other")?;
    Ok((other.type_name() == call.input.type_name()
        && Comparison::of_function(call.templar).equal(other, &call.input)?)
    .into())
}

/// The items after the first of that truth need not be defined.
fn has_item(call: &FunctionCall<'_>, truth: bool) -> Result<bool> {
    for item in call.templar.iterate(&call.input)? {
        if call.templar.truth(&item)? == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_defined(call: &FunctionCall<'_>) -> Result<bool> {
    match call.input.as_gap() {
        Some(Gap::Undefined(_)) => Ok(false),
        Some(Gap::Omit) | None => Ok(!NoElse::is(&call.input)),
        Some(other) => Err(other.clone()),
    }
}

fn is_truthy(call: &FunctionCall<'_>) -> bool {
    match call.input.to_bool() {
        Some(converted) if call.flag("convert_bool") => converted,
        _ => call.input.truthy(),
    }
}

fn operate(call: &FunctionCall<'_>, op: Op) -> Result {
    operators::compared(&Comparison::of_function(call.templar), op, &call.input, call.need("other")?).map(Value::from)
}

fn leaves(call: &FunctionCall<'_>, divisor: &Value, remainder: i32) -> Result {
    Ok((operators::binary(call.templar, Op::Rem, &call.input, divisor)? == remainder.into()).into())
}

fn is_subset(call: &FunctionCall<'_>, part: &Value, whole: &Value) -> Result {
    let whole = call.templar.iterate(whole)?;
    let part = call.templar.iterate(part)?;
    for item in whole.iter().chain(&part) {
        hashable(&call.templar.complete(item)?)?;
    }
    Ok(part.iter().all(|item| whole.contains(item)).into())
}

fn matches(call: &FunctionCall<'_>, how: &str) -> Result {
    let pattern = call.pattern("pattern")?;
    let text = call.input_text();
    let is_match = match how {
        "search" => pattern.is_found_in(&text)?,
        "match" => pattern.matches_start_of(&text)?,
        "fullmatch" => pattern.matches_all_of(&text)?,
        other => return Err(error(format!("there is no match type `{other}`"))),
    };
    Ok(is_match.into())
}

/// Whether a task's result has `key` set, or not, as `wanted`.
fn outcome(call: &FunctionCall<'_>, key: &str, wanted: bool) -> Result {
    let is_set = match call.input_map()?.get(key) {
        Some(flag) => call.templar.truth(flag)?,
        None if key == "changed" => {
            call.templar.complete(&call.input["results"])?.listed().iter().any(|result| result[key].truthy())
        }
        None => false,
    };
    Ok((is_set == wanted).into())
}

fn path_is(call: &FunctionCall<'_>, holds: fn(&Path) -> bool) -> Result {
    Ok(holds(call.input_str()?.as_ref()).into())
}

#[derive(PartialEq)]
struct FileIdentity {
    device: u64,
    inode: u64,
}

fn identity(path: &Path) -> Option<FileIdentity> {
    let metadata = path.metadata().ok()?;
    Some(FileIdentity { device: metadata.dev(), inode: metadata.ino() })
}

fn is_mount(path: &Path) -> bool {
    match (identity(path), identity(&path.join(".."))) {
        (Some(own), Some(parent)) => own.device != parent.device || own == parent,
        _ => false,
    }
}

fn is_same_file(call: &FunctionCall<'_>) -> Result {
    let own = identity(call.input_str()?.as_ref());
    Ok((own.is_some() && own == identity(call.text_or("other", "").as_ref())).into())
}

fn is_vaulted_file(call: &FunctionCall<'_>) -> Result {
    let content = files::read(call.input_str()?.as_ref()).map_err(error)?;
    Ok(Vault::is_encrypted(&content).into())
}

fn parsed_uri<'a>(call: &'a FunctionCall<'_>) -> Option<Url<'a>> {
    let uri = Url::split(if call.input.truthy() { call.input.as_str()? } else { "" }).ok()?;
    let schemes = call.get("schemes").filter(|schemes| schemes.truthy());
    schemes.is_none_or(|schemes| schemes.listed().contains(&uri.scheme().into())).then_some(uri)
}
