//! The methods of Python's `str`, `list` and `dict`, and of Jinja's `loop`.

use std::sync::Arc;

use rackwright_core::value::python::{sort_by_key, split_lines};
use rackwright_core::value::{Gap, List, Map, Value};

use super::budget::checked_size;
use super::function::{Function, FunctionCall, lenient, shallow, strict};
use super::objects::{AllHosts, AllVariables, Loop, Shared};
use super::{Result, access, dates, error, operators};

pub const MUTATING: [&str; 10] =
    ["append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "setdefault"];

pub fn find(receiver: &Value, name: &str) -> Option<&'static Function> {
    let table = match receiver {
        Value::Text(_) => TEXT,
        Value::List(_) => LIST,
        Value::Map(_) => MAP,
        _ if receiver.as_object::<AllHosts>().is_some() || receiver.as_object::<AllVariables>().is_some() => MAP,
        _ if receiver.as_object::<Loop>().is_some() => LOOP,
        _ if dates::is_date_or_duration(receiver) => dates::METHODS,
        _ => return None,
    };
    table.iter().find(|method| method.is_named(name))
}

pub static TEXT: &[Function] = &[
    strict("strip", "chars", |c| Ok(c.input_str()?.trim_matches(stripped(c)).into())),
    strict("lstrip", "chars", |c| Ok(c.input_str()?.trim_start_matches(stripped(c)).into())),
    strict("rstrip", "chars", |c| Ok(c.input_str()?.trim_end_matches(stripped(c)).into())),
    strict("split", "sep maxsplit", split),
    strict("rsplit", "sep maxsplit", |c| {
        let backwards = |text: &str| text.chars().rev().collect::<String>();
        let separator = c.get("sep").map(|separator| backwards(&separator.to_string()));
        Ok(split_text(&backwards(c.input_str()?), separator, c.int_or("maxsplit", -1)?)?
            .iter()
            .rev()
            .map(|part| backwards(part))
            .collect())
    }),
    strict("splitlines", "keepends", |c| Ok(split_lines(c.input_str()?, c.flag("keepends")).into())),
    strict("partition", "sep", |c| {
        let (text, separator) = (c.input_str()?, c.text("sep")?);
        Ok(text
            .split_once(&separator)
            .map_or(vec![text, "", ""], |(before, after)| vec![before, &separator, after])
            .into())
    }),
    strict("rpartition", "sep", |c| {
        let (text, separator) = (c.input_str()?, c.text("sep")?);
        Ok(text
            .rsplit_once(&separator)
            .map_or(vec!["", "", text], |(before, after)| vec![before, &separator, after])
            .into())
    }),
    strict("startswith", "sub start end", |c| has_affix(c, |text, affix| text.starts_with(affix))),
    strict("endswith", "sub start end", |c| has_affix(c, |text, affix| text.ends_with(affix))),
    strict("removeprefix", "sub", |c| {
        Ok(c.input_str()?.strip_prefix(&c.text("sub")?).unwrap_or(c.input_str()?).into())
    }),
    strict("removesuffix", "sub", |c| {
        Ok(c.input_str()?.strip_suffix(&c.text("sub")?).unwrap_or(c.input_str()?).into())
    }),
    strict("lower casefold", "", |c| Ok(c.input_str()?.to_lowercase().into())),
    strict("upper", "", |c| Ok(c.input_str()?.to_uppercase().into())),
    strict("capitalize", "", |c| Ok(capitalize_after(c.input_str()?, |_| false).into())),
    strict("title", "", |c| Ok(capitalize_after(c.input_str()?, |previous| !previous.is_alphabetic()).into())),
    strict("swapcase", "", |c| {
        let swap = |c: char| if c.is_lowercase() { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() };
        Ok(c.input_str()?.chars().map(swap).collect::<String>().into())
    }),
    strict("replace", "old new count", replace),
    strict("find", "sub start end", |c| {
        Ok(locate(c, |text, part| text.find(part))?.map_or(Value::Int(-1), Value::from))
    }),
    strict("rfind", "sub start end", |c| {
        Ok(locate(c, |text, part| text.rfind(part))?.map_or(Value::Int(-1), Value::from))
    }),
    strict("index", "sub start end", |c| {
        locate(c, |text, part| text.find(part))?.map(Value::from).ok_or_else(|| error("substring not found"))
    }),
    strict("rindex", "sub start end", |c| {
        locate(c, |text, part| text.rfind(part))?.map(Value::from).ok_or_else(|| error("substring not found"))
    }),
    strict("count", "sub start end", |c| Ok(window(c)?.1.matches(&c.text("sub")?).count().into())),
    strict("join", "items", |c| {
        let items = c.templar.iterate(c.need("items")?)?;
        let texts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
        checked_size((items.len() * c.input_str()?.len()) as i128)?;
        Ok(texts.ok_or_else(|| error("every item must be text"))?.join(c.input_str()?).into())
    }),
    strict("format", "* **", |c| operators::str_format(c.input_str()?, &c.rest, &c.named)),
    strict("format_map", "mapping", |c| {
        operators::str_format(c.input_str()?, &[], c.need("mapping")?.as_map().ok_or_else(|| error("takes a dict"))?)
    }),
    strict("istitle", "", |c| {
        let text = c.input_str()?;
        Ok((text.contains(char::is_uppercase) && capitalize_after(text, |previous| !previous.is_alphabetic()) == text)
            .into())
    }),
    strict("zfill", "width", |c| {
        let text = c.input_str()?;
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        Ok([sign, &"0".repeat(c.size_or("width", 0)?.saturating_sub(text.chars().count())), digits].concat().into())
    }),
    strict("ljust", "width fillchar", |c| pad(c, |_, _| 0)),
    strict("rjust", "width fillchar", |c| pad(c, |missing, _| missing)),
    strict("center", "width fillchar", center),
    strict("isdigit isdecimal isnumeric", "", |c| consists_of(c, char::is_numeric)),
    strict("isalpha", "", |c| consists_of(c, char::is_alphabetic)),
    strict("isalnum", "", |c| consists_of(c, char::is_alphanumeric)),
    strict("isspace", "", |c| consists_of(c, char::is_whitespace)),
    strict("isascii", "", |c| Ok(c.input_str()?.is_ascii().into())),
    strict("islower", "", is_lower),
    strict("isupper", "", is_upper),
];

pub static LIST: &[Function] = &[
    strict("index", "item", |c| position(&c.items()?, c.need("item")?).map(Value::from)),
    strict("count", "item", |c| Ok(c.items()?.iter().filter(|item| c.named.get("item") == Some(item)).count().into())),
    shallow("copy", "", |c| Ok(c.input.clone())),
    lenient("append", "item", |c| change_list(c, |items| c.need("item").map(|item| items.push(Shared::wrap(item))))),
    lenient("extend", "items", |c| {
        let more = c.templar.iterate(c.need("items")?)?;
        change_list(c, |items| {
            items.extend(more.iter().map(Shared::wrap));
            Ok(())
        })
    }),
    lenient("insert", "index item", |c| {
        change_list(c, |items| {
            let (index, length) = (c.int("index")?, items.len() as i128);
            let index = (if index < 0 { index + length } else { index }).clamp(0, length) as usize;
            c.need("item").map(|item| items.insert(index, Shared::wrap(item)))
        })
    }),
    lenient("pop", "index", |c| {
        change_list(c, |items| {
            let (index, length) = (c.int_or("index", -1)?, items.len() as i128);
            if (-length..length).contains(&index) {
                Ok(items.remove(index.rem_euclid(length) as usize))
            } else {
                Err(error("index out of range"))
            }
        })
    }),
    lenient("remove", "item", |c| {
        let index = position(&c.templar.complete(&c.input)?.listed(), &c.templar.complete(c.need("item")?)?)?;
        change_list(c, |items| {
            items.remove(index);
            Ok(())
        })
    }),
    lenient("clear", "", |c| {
        change_list(c, |items| {
            items.clear();
            Ok(())
        })
    }),
    lenient("reverse", "", |c| {
        change_list(c, |items| {
            items.reverse();
            Ok(())
        })
    }),
    lenient("sort", "reverse", |c| change_list(c, |items| sort_by_key(items, |item| item, c.flag("reverse")))),
];

pub static MAP: &[Function] = &[
    lenient("keys", "", |c| Ok(c.items()?.into())),
    lenient("values", "", |c| Ok(c.items()?.iter().map(|key| c.templar.item(&c.input, key)).collect())),
    lenient("items", "", |c| {
        Ok(c.items()?.iter().map(|key| vec![key.clone(), c.templar.item(&c.input, key)]).collect())
    }),
    lenient("get", "key default", |c| {
        let key = c.templar.complete(c.need("key")?)?;
        Ok(if c.items()?.contains(&key) { c.templar.item(&c.input, &key) } else { c.get("default").into() })
    }),
    shallow("copy", "", |c| Ok(c.input.clone())),
    lenient("update", "* **", |c| {
        let more = given_entries(c)?;
        change_map(c, |map| {
            map.extend(more.iter().map(|(key, item)| (key.clone(), Shared::wrap(item))));
            Ok(())
        })
    }),
    lenient("setdefault", "key default", |c| {
        let key = c.templar.complete(c.need("key")?)?;
        change_map(c, |map| Ok(map.entry(key).or_insert_with(|| Shared::wrap(&c.get("default").into())).clone()))
    }),
    lenient("pop", "key default", |c| {
        let key = c.templar.complete(c.need("key")?)?;
        change_map(c, |map| {
            map.shift_remove(&key).or(c.named.get("default").cloned()).ok_or_else(|| error(format!("no key {key:?}")))
        })
    }),
    lenient("clear", "", |c| {
        change_map(c, |map| {
            map.clear();
            Ok(())
        })
    }),
];

static LOOP: &[Function] = &[
    lenient("cycle", "*", |c| {
        let index = c.input.as_object::<Loop>().and_then(|state| state.index.checked_rem(c.rest.len()));
        index.map(|index| c.rest[index].clone()).ok_or_else(|| error("no items for cycling given"))
    }),
    lenient("changed", "*", |c| {
        let now = c.templar.complete(&c.rest.clone().into())?.listed();
        Ok(c.input
            .as_object::<Loop>()
            .is_some_and(|state| state.last_changed.lock().replace(now.clone()) != Some(now))
            .into())
    }),
];

/// Changes the receiver in place; one that no name refers to, such as a filter's result, is changed as a copy.
fn change(call: &FunctionCall<'_>, apply: impl FnOnce(&mut Value) -> Result) -> Result {
    let arguments: Value = call.rest.iter().chain(call.named.values()).collect();
    if let Some(gap) = arguments.listed().iter().filter_map(Value::as_gap).find(|gap| matches!(gap, Gap::Undefined(_)))
    {
        return Err(error(gap));
    }
    match call.input.as_object::<Shared>() {
        Some(shared) if shared.is_inside(&arguments) => Err(error("a list or dict cannot contain itself")),
        Some(shared) => apply(&mut shared.0.lock()),
        None => apply(&mut call.input.clone()),
    }
}

fn change_list<T: Into<Value>>(call: &FunctionCall<'_>, apply: impl FnOnce(&mut Vec<Value>) -> Result<T>) -> Result {
    change(call, |value| {
        if let Value::List(items) = value {
            apply(Arc::<List>::make_mut(items)).map(Into::into)
        } else {
            Err(call.expected("a list"))
        }
    })
}

fn change_map<T: Into<Value>>(call: &FunctionCall<'_>, apply: impl FnOnce(&mut Map) -> Result<T>) -> Result {
    change(call, |value| {
        if let Value::Map(map) = value {
            apply(Arc::make_mut(map)).map(Into::into)
        } else {
            Err(call.expected("a dict"))
        }
    })
}

/// The arguments of `dict(...)`: maps or lists of pairs, then names.
pub fn given_entries(call: &FunctionCall<'_>) -> Result<Map> {
    let mut entries = Map::new();
    for source in &call.rest {
        for member in call.templar.iterate(source)? {
            if Shared::peek(source).as_list().is_none() {
                entries.insert(member.clone(), call.templar.item(source, &member));
            } else if let [key, item] = &call.templar.iterate(&member)?[..] {
                entries.insert(call.templar.complete(key)?, item.clone());
            } else {
                return Err(error("each item must be a pair"));
            }
        }
    }
    entries.extend(call.named.clone());
    Ok(entries)
}

fn position(items: &[Value], wanted: &Value) -> Result<usize> {
    items.iter().position(|item| item == wanted).ok_or_else(|| error(format!("{wanted:?} is not in list")))
}

pub fn stripped(call: &FunctionCall<'_>) -> impl Fn(char) -> bool {
    let chars = call.get("chars").map(Value::to_string);
    move |c| chars.as_ref().map_or(c.is_whitespace(), |chars| chars.contains(c))
}

pub fn split(call: &FunctionCall<'_>) -> Result {
    Ok(split_text(call.input_str()?, call.get("sep").map(Value::to_string), call.int_or("maxsplit", -1)?)?.into())
}

fn split_text(text: &str, separator: Option<String>, most_splits: i128) -> Result<Vec<&str>> {
    let most_parts = usize::try_from(most_splits).map_or(usize::MAX, |splits| splits.saturating_add(1));
    match separator.as_deref() {
        Some("") => Err(error("empty separator")),
        Some(separator) => Ok(text.splitn(most_parts, separator).collect()),
        None => {
            let (mut parts, mut rest) = (Vec::new(), text.trim_start());
            while let Some((word, after)) =
                rest.split_once(char::is_whitespace).filter(|_| parts.len() + 1 < most_parts)
            {
                parts.push(word);
                rest = after.trim_start();
            }
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
            Ok(parts)
        }
    }
}

pub fn replace(call: &FunctionCall<'_>) -> Result {
    let count = usize::try_from(call.int_or("count", -1)?).unwrap_or(usize::MAX);
    let (text, old, new) = (call.input_text(), call.text("old")?, call.text("new")?);
    checked_size(text.matches(&old).take(count).count() as i128 * new.len() as i128)?;
    Ok(text.replacen(&old, &new, count).into())
}

/// Upper-cases the first letter and those after a character that `ends_word`; lower-cases the rest.
pub fn capitalize_after(text: &str, ends_word: impl Fn(char) -> bool) -> String {
    let starts = [true].into_iter().chain(text.chars().map(ends_word));
    text.chars()
        .zip(starts)
        .map(|(c, starts)| if starts { c.to_uppercase().to_string() } else { c.to_lowercase().to_string() })
        .collect()
}

/// The part of the input between `start` and `end`, and how many characters come before it.
fn window(call: &FunctionCall<'_>) -> Result<(usize, String)> {
    let bound = |name| call.get(name).map(|_| call.int(name)).transpose();
    let before =
        access::slice(&call.input, [None, Some(bound("start")?.unwrap_or(0)), None])?.to_string().chars().count();
    Ok((before, access::slice(&call.input, [bound("start")?, bound("end")?, None])?.to_string()))
}

fn locate(call: &FunctionCall<'_>, find: fn(&str, &str) -> Option<usize>) -> Result<Option<usize>> {
    let (before, text) = window(call)?;
    Ok(find(&text, &call.text("sub")?).map(|at| before + text[..at].chars().count()))
}

fn has_affix(call: &FunctionCall<'_>, has: fn(&str, &str) -> bool) -> Result {
    let (_, text) = window(call)?;
    Ok(call.need("sub")?.listed().iter().any(|affix| has(&text, &affix.to_string())).into())
}

pub fn center(call: &FunctionCall<'_>) -> Result {
    pad(call, |missing, width| missing / 2 + (missing & width & 1))
}

fn pad(call: &FunctionCall<'_>, on_left: fn(usize, usize) -> usize) -> Result {
    let (text, width, fill) = (call.input_text(), call.size_or("width", 80)?, call.text_or("fillchar", " "));
    let missing = width.saturating_sub(text.chars().count());
    Ok([fill.repeat(on_left(missing, width)), text, fill.repeat(missing - on_left(missing, width))].concat().into())
}

fn consists_of(call: &FunctionCall<'_>, kind: fn(char) -> bool) -> Result {
    Ok((call.input.truthy() && call.input_str()?.chars().all(kind)).into())
}

pub fn is_lower(call: &FunctionCall<'_>) -> Result {
    Ok((call.input_text().contains(char::is_lowercase) && !call.input_text().contains(char::is_uppercase)).into())
}

pub fn is_upper(call: &FunctionCall<'_>) -> Result {
    Ok((call.input_text().contains(char::is_uppercase) && !call.input_text().contains(char::is_lowercase)).into())
}
