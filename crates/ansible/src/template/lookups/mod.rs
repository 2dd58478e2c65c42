//! Lookups: `lookup(...)`, `query(...)` and `with_*`.

mod files;
mod generated;

use std::sync::OnceLock;

use rackwright_clients::http;
use rackwright_core::value::{Gap, Map, Value, secret};

use super::filters::{flatten, product, subelements, to_items, zip};
use super::function::{self, Arguments, Function, FunctionCall, lenient, shallow, strict};
use super::regex::Pattern;
use super::{Result, Templar, access, error, operators};
use crate::connection::{Command, Connection, Local};

/// The program's own lookups.
pub(crate) static ADDED: OnceLock<&[Function]> = OnceLock::new();

pub fn find(name: &str) -> Result<&'static Function> {
    let added = ADDED.get().copied().unwrap_or_default();
    function::find("lookup", &[GENERAL, files::LOOKUPS, generated::LOOKUPS, added], name)
}

pub fn has_lookup(name: &str) -> Result<()> {
    find(name).map(drop)
}

pub fn run(templar: &Templar<'_>, name: &str, terms: Vec<Value>, options: Map) -> Result {
    find(name)?.call(templar, Value::Null, Arguments { positional: terms, named: options })
}

/// `lookup` gives one result as it is and joins several texts with commas; `query` always gives a list.
pub fn call(call: &FunctionCall<'_>, always_list: bool) -> Result {
    let (name, terms) = call.rest.split_first().ok_or_else(|| error("the lookup's name is missing"))?;
    let name = call.templar.complete(name)?.to_string();
    has_lookup(&name)?;
    let mut options = call.named.clone();
    let as_list = options.shift_remove("wantlist").is_some_and(|wanted| wanted.truthy()) || always_list;
    let on_error = options.shift_remove("errors").map_or("strict".into(), |mode| mode.to_string());
    let found = match run(call.templar, &name, terms.to_vec(), options) {
        Err(fault) if on_error != "strict" => {
            if on_error == "warn" {
                tracing::warn!("{fault}");
            }
            return Ok(if as_list { Vec::<Value>::new().into() } else { Value::Null });
        }
        other => other?,
    };
    match found.as_list().filter(|_| !as_list) {
        Some([only]) => Ok(only.clone()),
        Some(several @ [_, ..]) if several.iter().all(|item| item.as_str().is_some()) => {
            let separated: Vec<Value> = several.iter().flat_map(|item| [",".into(), item.clone()]).skip(1).collect();
            operators::concatenate(call.templar, &separated)
        }
        _ => Ok(found),
    }
}

static GENERAL: &[Function] = &[
    lenient("env", "* default", |c| {
        each(c, |name| {
            match c.templar.surroundings.environment.raw(name.split_whitespace().next().unwrap_or_default()) {
                Some(text) => Ok(access::marked(name, &text.into())),
                None => or_default(c, Ok("".into())),
            }
        })
    }),
    lenient("vars", "* default", |c| {
        each(c, |name| {
            c.templar.variable(name)?.map_or_else(
                || or_default(c, Err(Gap::Undefined(format!("No variable named '{name}' was found.")))),
                Ok,
            )
        })
    }),
    strict("varnames", "*", |c| {
        let names: indexmap::IndexSet<_> = c.templar.variables.names().into_iter().collect();
        let matching = each(c, |pattern| {
            Pattern::new(pattern)
                .map(|pattern| names.iter().filter(|name| pattern.is_found_in(name) == Ok(true)).collect())
        })?;
        Ok(flatten(&matching.listed(), 1, false).into())
    }),
    strict("config", "* on_missing", |c| {
        let known = c.rest.iter().filter_map(|name| match c.templar.surroundings.settings.get(name) {
            None if c.text_or("on_missing", "error") != "error" => None,
            setting => Some(setting.cloned().ok_or_else(|| error(format!("the setting {name:?} is not supported")))),
        });
        known.collect()
    }),
    strict("inventory_hostnames", "*", |c| {
        Ok(c.templar
            .variables
            .hosts_matching(&c.rest.iter().map(Value::to_string).collect::<Vec<_>>().join(","))
            .into())
    }),
    shallow("list", "*", |c| Ok(c.rest.clone().into())),
    shallow("items", "*", |c| Ok(flatten(&c.rest, 1, false).into())),
    shallow("community.general.flattened flattened", "*", |c| Ok(flatten(&c.rest, -1, true).into())),
    shallow("indexed_items", "*", |c| {
        Ok(flatten(&c.rest, 1, false).into_iter().enumerate().map(|(index, item)| vec![index.into(), item]).collect())
    }),
    shallow("dict", "*", |c| {
        let maps = c
            .rest
            .iter()
            .map(|term| term.as_map().ok_or_else(|| error("expects a dict")))
            .collect::<Result<Vec<_>>>()?;
        Ok(maps.into_iter().flat_map(|map| to_items(map, "key", "value")).collect())
    }),
    shallow("nested community.general.cartesian cartesian", "*", |c| Ok(flattened_rows(&product(&lists(c))?))),
    shallow("together", "*", |c| Ok(flattened_rows(&zip(&lists(c), Some(&Value::Null))))),
    shallow("subelements", "*", |c| match &c.rest[..] {
        [records, path, flags @ ..] => {
            subelements(records, path, flags.iter().any(|flags| flags["skip_missing"].truthy()), true)
        }
        _ => Err(error("expects a list and the name of a key")),
    }),
    strict("pipe", "*", |c| each(c, |line| Ok(output_of(c, line)?.trim_end().into()))),
    strict("lines", "*", |c| {
        Ok(flatten(&each(c, |line| Ok(output_of(c, line)?.lines().collect()))?.listed(), 1, false).into())
    }),
    strict("url", "* split_lines validate_certs headers username password timeout", url),
];

/// One result for each term.
fn each(call: &FunctionCall<'_>, look_up: impl Fn(&str) -> Result) -> Result {
    call.rest.iter().map(|term| look_up(&call.templar.complete(term)?.to_string())).collect()
}

fn or_default(call: &FunctionCall<'_>, otherwise: Result) -> Result {
    call.named.get("default").cloned().map_or(otherwise, Ok)
}

fn lists(call: &FunctionCall<'_>) -> Vec<Vec<Value>> {
    call.rest.iter().map(Value::listed).collect()
}

fn flattened_rows(rows: &Value) -> Value {
    rows.listed().iter().map(|row| flatten(&row.listed(), 1, false)).collect()
}

fn output_of(call: &FunctionCall<'_>, line: &str) -> Result<String> {
    call.templar.surroundings.hold_lookup(line).map_err(Gap::Unknown)?;
    let directory = call.templar.variables.get("playbook_dir").map(|dir| dir.to_string());
    let output = Local::default().run(&Command { directory, ..Command::shell(line) }).map_err(error)?;
    match output.status {
        0 => Ok(output.stdout_text()),
        status => {
            Err(error(format!("`{}` exited with {status}: {}", secret::redact(line), output.stderr_text().trim())))
        }
    }
}

fn url(call: &FunctionCall<'_>) -> Result {
    let bodies = each(call, |url| {
        let mut request = http::Request::get(url);
        request.tls.verify = call.flag_or("validate_certs", true);
        request.timeout =
            rackwright_core::runtime::seconds(call.get("timeout").and_then(Value::as_float).unwrap_or(10.0));
        let headers = call.get("headers").and_then(Value::as_map).into_iter().flatten();
        request.headers.extend(headers.map(|(name, value)| (name.to_string(), value.to_string())));
        if let Some(user) = call.get("username") {
            request.basic_auth(&user.to_string(), &call.text_or("password", ""));
        }
        let body =
            request.send(&call.templar.surroundings.gate).and_then(|reply| reply.success()).map_err(error)?.text();
        Ok(if call.flag_or("split_lines", true) { body.lines().collect() } else { body.into() })
    })?;
    Ok(flatten(&bodies.listed(), 1, false).into())
}
