//! Filters over sequences.

use indexmap::IndexSet;
use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::python::{compare, sort_by_key};
use rackwright_core::value::{Gap, Value};

use crate::template::budget::{checked_count, checked_size};
use crate::template::function::{Arguments, Function, FunctionCall, lenient, shallow, strict};
use crate::template::{Result, error, filters, operators, tests};

pub static FILTERS: &[Function] = &[
    lenient("list", "", |c| c.templar.sequence(&c.input).map(Value::List)),
    lenient("length count", "", |c| {
        Ok(match &c.input {
            Value::Text(text) => text.chars().count(),
            Value::Map(map) => map.len(),
            other => c.templar.sequence(other)?.len(),
        }
        .into())
    }),
    lenient("first", "", |c| c.templar.sequence(&c.input)?.first().cloned().ok_or_else(|| empty("first"))),
    lenient("last", "", |c| c.templar.sequence(&c.input)?.last().cloned().ok_or_else(|| empty("last"))),
    shallow("reverse", "", |c| match c.input.as_str() {
        Some(text) => Ok(text.chars().rev().collect::<String>().into()),
        None => Ok(c.items()?.into_iter().rev().collect()),
    }),
    shallow("join", "d attribute", |c| {
        let parts = c.items()?.into_iter().map(|item| Ok(c.templar.complete(&attribute_of(c, &item))?.to_string()));
        let (parts, between) = (parts.collect::<Result<Vec<_>>>()?, c.text_or("d", ""));
        checked_size((parts.len() * between.len()) as i128).map(|_| parts.join(&between).into())
    }),
    lenient("map", "* **", map),
    lenient("select", "* **", |c| select(c, false, true)),
    lenient("reject", "* **", |c| select(c, false, false)),
    lenient("selectattr", "* **", |c| select(c, true, true)),
    lenient("rejectattr", "* **", |c| select(c, true, false)),
    shallow("sort", "reverse case_sensitive attribute", |c| {
        let mut keyed = with_keys(c)?;
        sort_by_key(&mut keyed, |(key, _)| key, c.flag("reverse"))?;
        Ok(keyed.into_iter().map(|(_, item)| item).collect())
    }),
    shallow("unique", "case_sensitive attribute", |c| {
        let mut seen = IndexSet::new();
        Ok(with_keys(c)?.into_iter().filter_map(|(key, item)| seen.insert(key).then_some(item)).collect())
    }),
    shallow("min", "case_sensitive attribute", |c| extreme(c, std::cmp::Ordering::Less)),
    shallow("max", "case_sensitive attribute", |c| extreme(c, std::cmp::Ordering::Greater)),
    shallow("sum", "attribute start", |c| {
        let start = c.get("start").cloned().unwrap_or(Value::Int(0));
        c.items()?
            .iter()
            .try_fold(start, |sum, item| operators::binary(c.templar, BinOpKind::Add, &sum, &attribute_of(c, item)))
    }),
    shallow("groupby", "attribute default case_sensitive", |c| {
        let mut keyed = with_keys(c)?;
        sort_by_key(&mut keyed, |(key, _)| key, false)?;
        let group = |members: &[(Value, Value)]| {
            vec![attribute_of(c, &members[0].1), members.iter().map(|(_, item)| item).collect()]
        };
        Ok(keyed.chunk_by(|a, b| a.0 == b.0).map(group).collect())
    }),
    shallow("batch", "linecount fill_with", |c| {
        let size = c.size_or("linecount", 1)?.max(1);
        Ok(c.items()?.chunks(size).map(|batch| filled(c, batch, size)).collect())
    }),
    shallow("slice", "slices fill_with", |c| {
        let (items, slices) = (c.items()?, c.size_or("slices", 1)?.max(1));
        let (size, longer) = (items.len() / slices, items.len() % slices);
        let start = |slice: usize| slice * size + slice.min(longer);
        Ok((0..slices).map(|slice| filled(c, &items[start(slice)..start(slice + 1)], size + 1)).collect())
    }),
    shallow("flatten", "levels skip_nulls", |c| {
        Ok(flatten(&c.items()?, c.int_or("levels", -1)?, c.flag_or("skip_nulls", true)).into())
    }),
    strict("union", "b", |c| sets(c, |a, b| a.union(b).collect())),
    strict("intersect", "b", |c| sets(c, |a, b| a.intersection(b).collect())),
    strict("difference", "b", |c| sets(c, |a, b| a.difference(b).collect())),
    strict("symmetric_difference", "b", |c| sets(c, |a, b| a.symmetric_difference(b).collect())),
    shallow("zip", "*", |c| Ok(zip(&sequences(c)?, None))),
    shallow("zip_longest", "* fillvalue", |c| Ok(zip(&sequences(c)?, Some(&c.get("fillvalue").into())))),
    shallow("product", "* repeat", |c| product(&vec![sequences(c)?; c.size_or("repeat", 1)?].concat())),
    shallow("permutations", "r", |c| choose(c, |chosen, next| !chosen.contains(&next))),
    shallow("combinations", "r", |c| choose(c, |chosen, next| chosen.last().is_none_or(|last| *last < next))),
    shallow("subelements", "subelements skip_missing", |c| {
        subelements(&c.input, c.need("subelements")?, c.flag("skip_missing"), false)
    }),
];

fn empty(which: &str) -> Gap {
    Gap::Undefined(format!("No {which} item, sequence was empty."))
}

fn attribute_of(call: &FunctionCall<'_>, item: &Value) -> Value {
    let Some(path) = call.get("attribute") else { return item.clone() };
    let found = call.templar.path(item, path);
    call.get("default").filter(|_| matches!(found.as_gap(), Some(Gap::Undefined(_)))).cloned().unwrap_or(found)
}

/// Each item beside what it is sorted, grouped or compared by.
fn with_keys(call: &FunctionCall<'_>) -> Result<Vec<(Value, Value)>> {
    let fold = |key: Value| {
        key.as_str()
            .filter(|_| !call.flag("case_sensitive"))
            .map_or_else(|| key.clone(), |text| text.to_lowercase().into())
    };
    let key = |item: &Value| match call.get("attribute").and_then(Value::as_str) {
        Some(paths) if paths.contains(',') => {
            paths.split(',').map(|path| fold(call.templar.path(item, &path.into()))).collect()
        }
        _ => fold(attribute_of(call, item)),
    };
    call.items()?.into_iter().map(|item| Ok((call.templar.complete(&key(&item))?, item))).collect()
}

fn extreme(call: &FunctionCall<'_>, wanted: std::cmp::Ordering) -> Result {
    let mut keyed = with_keys(call)?.into_iter();
    let first = keyed.next().ok_or_else(|| empty("aggregated"))?;
    Ok(keyed.try_fold(first, |best, next| Ok(if compare(&next.0, &best.0)? == wanted { next } else { best }))?.1)
}

/// `map` and `select` take null and other false values for an empty list.
fn items_if_any(call: &FunctionCall<'_>) -> Result<Vec<Value>> {
    if call.input.as_gap().is_some() || call.input.truthy() { call.items() } else { Ok(Vec::new()) }
}

fn map(call: &FunctionCall<'_>) -> Result {
    let items = items_if_any(call)?.into_iter();
    let Some((name, positional)) = call.rest.split_first() else {
        call.need("attribute")?;
        return Ok(items.map(|item| attribute_of(call, &item)).collect());
    };
    let (filter, arguments) =
        (filters::find(&name.to_string())?, Arguments { positional: positional.to_vec(), named: call.named.clone() });
    items.map(|item| filter.call(call.templar, item, arguments.clone())).collect()
}

fn select(call: &FunctionCall<'_>, by_attribute: bool, wanted: bool) -> Result {
    let mut given = call.rest.iter();
    let path =
        by_attribute.then(|| given.next().ok_or_else(|| error("the attribute's name is missing"))).transpose()?;
    let test = given.next().map(|name| tests::find(&name.to_string())).transpose()?;
    let arguments = Arguments { positional: given.cloned().collect(), named: call.named.clone() };
    let mut kept = Vec::new();
    for item in items_if_any(call)? {
        let subject = path.map_or_else(|| item.clone(), |path| call.templar.path(&item, path));
        let verdict = test
            .map_or_else(|| Ok(subject.clone()), |test| test.call(call.templar, subject.clone(), arguments.clone()))?;
        if call.templar.complete(&verdict)?.truthy() == wanted {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn filled(call: &FunctionCall<'_>, items: &[Value], size: usize) -> Value {
    items.iter().chain(call.get("fill_with").into_iter().cycle()).take(size).collect()
}

/// A negative `levels` flattens to any depth.
pub fn flatten(items: &[Value], levels: i128, skip_nulls: bool) -> Vec<Value> {
    let flat = items.iter().flat_map(|item| match item {
        Value::List(inner) if levels != 0 => flatten(inner, levels - 1, skip_nulls),
        _ if skip_nulls && (item.is_null() || matches!(item.as_str(), Some("None" | "null"))) => Vec::new(),
        _ => vec![item.clone()],
    });
    flat.collect()
}

fn sets(call: &FunctionCall<'_>, combine: fn(&IndexSet<Value>, &IndexSet<Value>) -> Value) -> Result {
    Ok(combine(&call.items()?.into_iter().collect(), &call.templar.iterate(call.need("b")?)?.into_iter().collect()))
}

fn sequences(call: &FunctionCall<'_>) -> Result<Vec<Vec<Value>>> {
    [&call.input].into_iter().chain(&call.rest).map(|sequence| call.templar.iterate(sequence)).collect()
}

/// Stops at the shortest sequence, or with `fill` at the longest.
pub fn zip(sequences: &[Vec<Value>], fill: Option<&Value>) -> Value {
    let lengths = sequences.iter().map(Vec::len);
    let rows = if fill.is_some() { lengths.max() } else { lengths.min() };
    (0..rows.unwrap_or(0)).map(|row| sequences.iter().map(|items| items.get(row).or(fill)).collect::<Value>()).collect()
}

pub fn product(sequences: &[Vec<Value>]) -> Result {
    checked_count(
        sequences.iter().fold(sequences.len() as i128, |size: i128, items| size.saturating_mul(items.len() as i128)),
    )?;
    let rows = sequences.iter().fold(vec![Vec::new()], |rows: Vec<Vec<&Value>>, items| {
        rows.iter().flat_map(|row| items.iter().map(move |item| [&row[..], &[item]].concat())).collect()
    });
    Ok(rows.into())
}

fn choose(call: &FunctionCall<'_>, may_follow: fn(&[usize], usize) -> bool) -> Result {
    let items = call.items()?;
    let mut rows = vec![Vec::new()];
    for _ in 0..call.size_or("r", items.len() as i128)? {
        checked_count((rows.len() * items.len() * rows.first().map_or(1, |row| row.len() + 1)) as i128)?;
        let longer = rows.iter().flat_map(|row| {
            (0..items.len()).filter(|next| may_follow(row, *next)).map(move |next| [&row[..], &[next]].concat())
        });
        rows = longer.collect();
    }
    Ok(rows.iter().map(|row| row.iter().map(|index| &items[*index]).collect::<Value>()).collect())
}

/// Pairs each record with each member of its list at `path`. The lookup of this name also drops that list.
pub fn subelements(records: &Value, path: &Value, skip_missing: bool, drop_list: bool) -> Result {
    let path = path.as_str().map_or_else(|| path.listed(), |path| path.split('.').map(Value::from).collect());
    let mut pairs = Vec::new();
    for record in records.as_map().map_or_else(|| records.listed(), |map| map.values().cloned().collect()) {
        let members = match path.iter().try_fold(&record, |inner, key| inner.as_map()?.get(key)) {
            Some(members) => {
                members.as_list().ok_or_else(|| error(format!("{path:?} should point to a list, got {members:?}")))?
            }
            None if skip_missing => continue,
            None => return Err(error(format!("could not find {path:?} in {record:?}"))),
        };
        let owner = if drop_list { without(&record, &path) } else { record.clone() };
        pairs.extend(members.iter().map(|member| vec![&owner, member]).map(Value::from));
    }
    Ok(pairs.into())
}

fn without(record: &Value, path: &[Value]) -> Value {
    let mut map = record.as_map().cloned().unwrap_or_default();
    match path {
        [last] => drop(map.shift_remove(last)),
        [next, rest @ ..] => drop(map.entry(next.clone()).and_modify(|inner| *inner = without(inner, rest))),
        [] => {}
    }
    map.into()
}
