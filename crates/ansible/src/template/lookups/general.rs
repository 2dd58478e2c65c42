//! Lookups that read variables and settings, rearrange lists, run a command or fetch a URL.

use indexmap::IndexSet;
use rackwright_clients::http;
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Sequence, Value, secret};

use super::terms::{each, each_flattened};
use crate::connection::{Command, Connection, Local};
use crate::template::failure::{NOT_OVERRIDDEN, usable};
use crate::template::filters::{flatten, members_at, product, to_items, zip};
use crate::template::function::{Function, FunctionCall, lenient, shallow, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, access, error};

pub static LOOKUPS: &[Function] = &[
    lenient("env", "* default", |call| each(call, |term| Ok(environment_variable(call, term)))),
    lenient("vars", "* default", |call| call.rest.iter().map(|name| variable(call, name)).collect()),
    strict("varnames", "*", varnames),
    strict("config", "* on_missing", config),
    strict("inventory_hostnames", "*", inventory_hostnames),
    shallow("list", "*", |call| Ok(call.rest.clone().into())),
    shallow("items", "*", |call| flattened_terms(call).map(Value::from)),
    shallow("community.general.flattened flattened", "*", |call| Ok(flatten(&call.rest, -1, true).into())),
    shallow("indexed_items", "*", indexed_items),
    shallow("dict", "*", dict),
    shallow("nested", "*", nested),
    shallow("community.general.cartesian cartesian", "*", |call| {
        Ok(flattened_rows(&product(&lists(call, "with_cartesian")?)?))
    }),
    shallow("together", "*", |call| Ok(flattened_rows(&zip(&lists(call, "with_together")?, Some(&Value::Null))))),
    shallow("subelements", "*", subelements),
    strict("pipe", "*", |call| each(call, |line| Ok(output_of(call, line)?.trim_end().into()))),
    strict("lines", "*", |call| each_flattened(call, |line| Ok(output_of(call, line)?.lines().collect()))),
    strict("url", "* split_lines validate_certs headers username password timeout", |call| {
        each_flattened(call, |url| fetch(call, url))
    }),
];

fn environment_variable(call: &FunctionCall<'_>, term: &str) -> Value {
    let name = term.split_whitespace().next().unwrap_or_default();
    match call.templar.surroundings.environment.raw(name) {
        Some(text) => access::marked(term, &text.into()),
        None => match call.named.get("default") {
            Some(default) if default.as_gap() == Some(&Gap::Undefined(NOT_OVERRIDDEN.into())) => {
                Value::undefined(format!("The environment variable '{name}' is not set."))
            }
            default => default.cloned().unwrap_or_else(|| "".into()),
        },
    }
}

fn variable(call: &FunctionCall<'_>, name: &Value) -> Result {
    let name = call.templar.complete(name)?;
    let name = name.as_str().ok_or_else(|| error(format!("Variable name must be 'str' not '{}'", name.type_name())))?;
    call.named.values().try_for_each(usable)?;
    let found = call.templar.variable(name)?.or_else(|| call.get("default").cloned());
    found.ok_or_else(|| Gap::Undefined(format!("No variable named '{name}' was found.")))
}

fn varnames(call: &FunctionCall<'_>) -> Result {
    let mut names: IndexSet<_> = call.templar.variables.names().into_iter().collect();
    names.extend(["hostvars", "vars"].map(String::from));
    if let Some(term) = call.rest.iter().find(|term| term.as_str().is_none()) {
        return Err(error(format!("Invalid setting identifier: {term:?} is not text")));
    }
    each_flattened(call, |pattern| {
        let pattern = Pattern::new(pattern).map_err(|why| error(format!("Unable to use the pattern: {why}")))?;
        Ok(names.iter().filter(|name| pattern.is_found_in(name) == Ok(true)).collect())
    })
}

fn config(call: &FunctionCall<'_>) -> Result {
    let mut found = Vec::new();
    for name in &call.rest {
        match call.templar.surroundings.settings.get(name) {
            Some(setting) => found.push(setting),
            None if call.text_or("on_missing", "error") != "error" => {}
            None => return Err(error(format!("the setting {name:?} is not supported"))),
        }
    }
    Ok(found.into())
}

fn inventory_hostnames(call: &FunctionCall<'_>) -> Result {
    let patterns: Vec<_> = call.rest.iter().map(Value::to_string).collect();
    Ok(call.templar.variables.hosts_matching(&patterns.join(",")).into())
}

fn indexed_items(call: &FunctionCall<'_>) -> Result {
    let items = flattened_terms(call)?;
    Ok(items.into_iter().enumerate().map(|(index, item)| Sequence::Tuple.of([index.into(), item])).collect())
}

fn dict(call: &FunctionCall<'_>) -> Result {
    let mut items = Vec::new();
    for term in &call.rest {
        let map =
            term.as_map().ok_or_else(|| error(format!("the lookup plugin expects a dictionary, got {term:?}")))?;
        map.values().try_for_each(usable)?;
        items.extend(to_items(map, "key", "value"));
    }
    Ok(items.into())
}

/// Unlike the filter, it passes over skipped results, and takes the list out of its record.
fn subelements(call: &FunctionCall<'_>) -> Result {
    let expects = |what: &str| error(format!("expects a list of two or three items{what}"));
    let (records, path, skip_missing) = match &call.rest[..] {
        [records, path] => (records, path, false),
        [records, path, flags @ Value::Map(_)] => (records, path, flags["skip_missing"].to_bool() == Some(true)),
        [_, _, _] => return Err(expects("; the optional third item must be a dict")),
        _ => return Err(expects("")),
    };
    let is_skipped = |record: &Value| record["skipped"].truthy();
    let (records, path) = match (records, path) {
        (Value::Map(_), Value::Text(path)) if is_skipped(records) => (Vec::new(), path),
        (Value::Map(map), Value::Text(path)) => (map.values().cloned().collect(), path),
        (Value::List(items), Value::Text(path)) => (items.to_vec(), path),
        _ => return Err(expects(": first a dict or a list, second a string that names a key")),
    };
    let path: Vec<Value> = path.split('.').map(Value::from).collect();
    let mut pairs = Vec::new();
    for record in records.iter().filter(|record| !is_skipped(record)) {
        let is_absent = path.iter().try_fold(record, |inner, key| inner.as_map()?.get(key)).is_none();
        if skip_missing && is_absent && record.as_map().is_some() {
            continue;
        }
        let owner = without(record, &path);
        pairs.extend(members_at(record, &path, false)?.iter().map(|member| Sequence::Tuple.of([&owner, member])));
    }
    Ok(pairs.into())
}

fn without(record: &Value, path: &[Value]) -> Value {
    let mut map = record.as_map().cloned().unwrap_or_default();
    match path {
        [last] => {
            map.shift_remove(last);
        }
        [next, rest @ ..] => {
            if let Some(inner) = map.get_mut(next) {
                *inner = without(inner, rest);
            }
        }
        [] => {}
    }
    map.into()
}

fn lists(call: &FunctionCall<'_>, keyword: &str) -> Result<Vec<Vec<Value>>> {
    if call.rest.is_empty() {
        return Err(error(format!("{keyword} requires at least one element in each list")));
    }
    call.rest.iter().map(|term| call.items_of(term)).collect()
}

/// Each list that joins the rows flattens them by one more level.
fn nested(call: &FunctionCall<'_>) -> Result {
    let mut lists = lists(call, "with_nested")?.into_iter();
    let mut rows = lists.next().unwrap_or_default();
    for next in lists {
        rows = flattened_rows(&product(&[rows, next])?).listed();
    }
    Ok(flattened_rows(&rows.into()))
}

fn flattened_terms(call: &FunctionCall<'_>) -> Result<Vec<Value>> {
    let items_of = |term: &Value| if term.as_list().is_some() { call.items_of(term) } else { Ok(vec![term.clone()]) };
    Ok(call.rest.iter().map(items_of).collect::<Result<Vec<_>>>()?.concat())
}

fn flattened_rows(rows: &Value) -> Value {
    rows.listed().iter().map(|row| flatten(&row.listed(), 1, false)).collect()
}

fn output_of(call: &FunctionCall<'_>, line: &str) -> Result<String> {
    call.templar.surroundings.hold_lookup(line)?;
    let directory = call.templar.variables.get("playbook_dir").map(|dir| dir.to_string());
    let output = Local::default().run(&Command { directory, ..Command::shell(line) }).map_err(error)?;
    match output.status {
        0 => Ok(output.stdout_text()),
        status => {
            Err(error(format!("`{}` exited with {status}: {}", secret::redact(line), output.stderr_text().trim())))
        }
    }
}

fn fetch(call: &FunctionCall<'_>, url: &str) -> Result {
    let mut request = http::Request::get(url);
    request.tls.verify = call.flag_or("validate_certs", true);
    request.timeout = runtime::seconds(call.get("timeout").and_then(Value::as_float).unwrap_or(10.0));
    let headers = call.get("headers").and_then(Value::as_map).into_iter().flatten();
    request.headers.extend(headers.map(|(name, value)| (name.to_string(), value.to_string())));
    if let Some(user) = call.get("username") {
        request.basic_auth(&user.to_string(), &call.text_or("password", ""));
    }
    let reply = request.send(&call.templar.surroundings.gate).and_then(|reply| reply.success()).map_err(error)?;
    let body = reply.text();
    Ok(if call.flag_or("split_lines", true) { body.lines().collect() } else { body.into() })
}
