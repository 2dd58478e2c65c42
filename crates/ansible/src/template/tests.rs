//! Jinja's and Ansible's tests: what follows `is`.

use std::cmp::Ordering;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use minijinja::machinery::ast::BinOpKind as Op;
use rackwright_core::files;
use rackwright_core::value::python::compare;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Gap, Value};

use super::filters::{self, network};
use super::function::{self, Function, FunctionCall, lenient, shallow, strict};
use super::objects::{Callable, Macro};
use super::regex::{self, Pattern};
use super::{Result, error, methods, operators};

pub fn find(name: &str) -> Result<&'static Function> {
    function::find("test", &[TESTS, network::TESTS], name)
}

pub static TESTS: &[Function] = &[
    lenient("defined", "", |c| is_defined(c).map(Value::from)),
    lenient("undefined", "", |c| is_defined(c).map(|defined| (!defined).into())),
    shallow("none", "", |c| Ok(c.input.is_null().into())),
    shallow("boolean", "", |c| Ok(matches!(c.input, Value::Bool(_)).into())),
    shallow("true", "", |c| Ok(matches!(c.input, Value::Bool(true)).into())),
    shallow("false", "", |c| Ok(matches!(c.input, Value::Bool(false)).into())),
    shallow("integer", "", |c| Ok(matches!(c.input, Value::Int(_)).into())),
    shallow("float", "", |c| Ok(matches!(c.input, Value::Float(_)).into())),
    shallow("number", "", |c| Ok(c.input.as_float().is_some().into())),
    shallow("string", "", |c| Ok(c.input.as_str().is_some().into())),
    shallow("mapping", "", |c| Ok(c.input.as_map().is_some().into())),
    shallow("sequence iterable", "", |c| Ok(matches!(c.input, Value::Text(_) | Value::List(_) | Value::Map(_)).into())),
    shallow("callable", "", |c| {
        Ok((c.input.as_object::<Callable>().is_some() || c.input.as_object::<Macro>().is_some()).into())
    }),
    shallow("truthy", "convert_bool", |c| Ok(is_truthy(c).into())),
    shallow("falsy", "convert_bool", |c| Ok((!is_truthy(c)).into())),
    strict("nan isnan", "", |c| Ok(c.input.as_float().is_some_and(f64::is_nan).into())),
    strict("lower", "", methods::is_lower),
    strict("upper", "", methods::is_upper),
    strict("even", "", |c| Ok((c.input_number()? % 2.0 == 0.0).into())),
    strict("odd", "", |c| Ok((c.input_number()?.rem_euclid(2.0) == 1.0).into())),
    strict("divisibleby", "other", |c| Ok((operate(c, Op::Rem)? == 0.into()).into())),
    strict("eq equalto ==", "other", |c| operate(c, Op::Eq)),
    strict("ne !=", "other", |c| operate(c, Op::Ne)),
    strict("lt lessthan <", "other", |c| operate(c, Op::Lt)),
    strict("le <=", "other", |c| operate(c, Op::Lte)),
    strict("gt greaterthan >", "other", |c| operate(c, Op::Gt)),
    strict("ge >=", "other", |c| operate(c, Op::Gte)),
    strict("in", "other", |c| operate(c, Op::In)),
    strict("contains", "other", |c| operators::binary(c.templar, Op::In, c.need("other")?, &c.input)),
    strict("sameas", "other", |c| {
        Ok((c.need("other")?.type_name() == c.input.type_name() && *c.need("other")? == c.input).into())
    }),
    strict("any", "", |c| Ok(c.items()?.iter().any(Value::truthy).into())),
    strict("all", "", |c| Ok(c.items()?.iter().all(Value::truthy).into())),
    strict("subset issubset", "other", |c| is_subset(c, &c.input, c.need("other")?)),
    strict("superset issuperset", "other", |c| is_subset(c, c.need("other")?, &c.input)),
    strict("filter", "", |c| Ok(filters::find(c.input_str()?).is_ok().into())),
    strict("test", "", |c| Ok(find(c.input_str()?).is_ok().into())),
    strict("match", "pattern ignorecase multiline", |c| matches(c, "match")),
    strict("search", "pattern ignorecase multiline", |c| matches(c, "search")),
    strict("regex", "pattern ignorecase multiline match_type", |c| matches(c, &c.text_or("match_type", "search"))),
    strict("version version_compare", "version operator strict version_type", version),
    shallow("failed failure", "", |c| outcome(c, "failed", true)),
    shallow("succeeded success successful", "", |c| outcome(c, "failed", false)),
    shallow("changed change", "", |c| outcome(c, "changed", true)),
    shallow("skipped skip", "", |c| outcome(c, "skipped", true)),
    shallow("unreachable", "", |c| outcome(c, "unreachable", true)),
    shallow("reachable", "", |c| outcome(c, "unreachable", false)),
    shallow("timedout", "", |c| outcome(c, "timedout", true)),
    shallow("started", "", |c| Ok(c.input_map()?.get("started").is_none_or(Value::truthy).into())),
    shallow("finished", "", |c| Ok(c.input_map()?.get("finished").is_none_or(Value::truthy).into())),
    strict("abs is_abs", "", |c| path_is(c, Path::is_absolute)),
    strict("exists", "", |c| path_is(c, |path| files::is_file(path) || files::is_dir(path))),
    strict("file is_file", "", |c| path_is(c, files::is_file)),
    strict("directory is_dir", "", |c| path_is(c, files::is_dir)),
    strict("link is_link", "", |c| path_is(c, Path::is_symlink)),
    strict("link_exists", "", |c| path_is(c, |path| path.symlink_metadata().is_ok())),
    strict("mount is_mount", "", |c| {
        path_is(c, |path| {
            identity(path)
                .zip(identity(&path.join("..")))
                .is_some_and(|(own, parent)| own.0 != parent.0 || own == parent)
        })
    }),
    strict("same_file is_same_file", "other", |c| {
        Ok(identity(c.input_str()?.as_ref())
            .is_some_and(|own| Some(own) == identity(c.text_or("other", "").as_ref()))
            .into())
    }),
    strict("vault_encrypted", "", |c| Ok(Vault::is_encrypted(c.input_text().as_bytes()).into())),
    strict("vaulted_file", "", |c| {
        Ok(Vault::is_encrypted(&files::read(c.input_str()?.as_ref()).map_err(error)?).into())
    }),
    strict("uri", "schemes", |c| Ok(parsed_uri(c).is_some().into())),
    strict("url", "schemes", |c| Ok(parsed_uri(c).is_some_and(|uri| uri.has_host() || uri.scheme() == "file").into())),
    strict("urn", "", |c| Ok(parsed_uri(c).is_some_and(|uri| uri.scheme() == "urn").into())),
];

fn is_defined(call: &FunctionCall<'_>) -> Result<bool> {
    match call.input.as_gap() {
        Some(Gap::Undefined(_)) => Ok(false),
        Some(Gap::Omit) | None => Ok(true),
        Some(other) => Err(other.clone()),
    }
}

fn is_truthy(call: &FunctionCall<'_>) -> bool {
    call.input.to_bool().filter(|_| call.flag("convert_bool")).unwrap_or(call.input.truthy())
}

fn operate(call: &FunctionCall<'_>, op: Op) -> Result {
    operators::binary(call.templar, op, &call.input, call.need("other")?)
}

fn is_subset(call: &FunctionCall<'_>, part: &Value, whole: &Value) -> Result {
    let whole = call.templar.iterate(whole)?;
    Ok(call.templar.iterate(part)?.iter().all(|item| whole.contains(item)).into())
}

fn matches(call: &FunctionCall<'_>, how: &str) -> Result {
    let (pattern, text) = (filters::pattern(call, "pattern")?, call.input_text());
    Ok(match how {
        "search" => pattern.is_found_in(&text)?,
        "match" => pattern.matches_start_of(&text)?,
        "fullmatch" => pattern.search(&text)?.is_some_and(|found| regex::span(&found) == (0..text.len())),
        other => return Err(error(format!("there is no match type `{other}`"))),
    }
    .into())
}

/// Whether a task's result has `key` set, or not, as `wanted`.
fn outcome(call: &FunctionCall<'_>, key: &str, wanted: bool) -> Result {
    let is_set = match call.input_map()?.get(key) {
        Some(flag) => call.templar.complete(flag)?.truthy(),
        None => key == "changed" && call.input["results"].listed().iter().any(|result| result[key].truthy()),
    };
    Ok((is_set == wanted).into())
}

fn path_is(call: &FunctionCall<'_>, holds: fn(&Path) -> bool) -> Result {
    Ok(holds(call.input_str()?.as_ref()).into())
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn parsed_uri(call: &FunctionCall<'_>) -> Option<url::Url> {
    let uri = url::Url::parse(call.input.as_str()?).ok()?;
    call.get("schemes").is_none_or(|schemes| schemes.listed().contains(&uri.scheme().into())).then_some(uri)
}

fn version(call: &FunctionCall<'_>) -> Result {
    let scheme = call.text_or("version_type", if call.flag("strict") { "strict" } else { "loose" });
    let order = compare(&version_key(&call.input_text(), &scheme)?, &version_key(&call.text("version")?, &scheme)?)?;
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
fn version_key(text: &str, scheme: &str) -> Result {
    let part = |part: &str| part.parse().map_or_else(|_| part.into(), Value::Int);
    let shape = match scheme {
        _ if text.is_empty() => return Err(error("a version cannot be empty")),
        "loose" => {
            return Ok(Pattern::new(r"\d+|[a-z]+|[^\da-z.]+")?
                .find_all(text)?
                .iter()
                .map(|found| part(&found[0]))
                .collect());
        }
        "strict" => r"^(\d+\.\d+(?:\.\d+)?)([ab]\d+)?$",
        "semver" | "semantic" => r"^(\d+\.\d+\.\d+)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$",
        "pep440" => r"^v?(\d+(?:\.\d+)*)[._-]?((?:a|b|rc|dev|post)\d*)?$",
        other => return Err(error(format!("there is no version type `{other}`"))),
    };
    let found =
        Pattern::new(shape)?.search(text)?.ok_or_else(|| error(format!("{text:?} is not a {scheme} version")))?;
    let release: Value = found[1].split('.').map(part).chain(std::iter::repeat(0.into())).take(8).collect();
    let suffix = found.get(2).map_or("", |suffix| suffix.as_str());
    let is_pep440 = |marker| scheme == "pep440" && suffix.starts_with(marker);
    let stage = if is_pep440("dev") {
        0
    } else if is_pep440("post") {
        3
    } else if suffix.is_empty() {
        2
    } else {
        1
    };
    let labels = Pattern::new(if scheme.starts_with("sem") { r"[^.]+" } else { r"\d+|[a-z]+" })?.find_all(suffix)?;
    let labels = labels.iter().map(|label| vec![part(&label[0]).as_str().is_some().into(), part(&label[0])]);
    Ok(vec![release, stage.into(), labels.collect()].into())
}
