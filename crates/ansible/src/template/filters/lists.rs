//! Filters over sequences.

use std::cmp::Ordering;

use indexmap::IndexSet;
use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::python::{compare, sort_by_key};
use rackwright_core::value::{Gap, Sequence, Value};

use crate::template::budget::{checked_count, checked_size};
use crate::template::failure::{hashable, usable};
use crate::template::function::{Arguments, Function, FunctionCall, lenient, shallow, strict};
use crate::template::operators;
use crate::template::shared::Shared;
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    lenient("list", "", list),
    lenient("length count", "", length),
    lenient("first", "", |call| call.templar.sequence(&call.input)?.first().cloned().ok_or_else(|| empty("first"))),
    lenient("last", "", |call| call.templar.sequence(&call.input)?.last().cloned().ok_or_else(|| empty("last"))),
    shallow("reverse", "", reverse),
    shallow("join", "d attribute", join),
    lenient("map", "* **", map),
    lenient("select", "* **", |call| select(call, None, &call.rest, true)),
    lenient("reject", "* **", |call| select(call, None, &call.rest, false)),
    lenient("selectattr", "* **", |call| select_by_attribute(call, true)),
    lenient("rejectattr", "* **", |call| select_by_attribute(call, false)),
    shallow("sort", "reverse case_sensitive attribute", sort),
    shallow("unique", "case_sensitive attribute", unique),
    shallow("min", "case_sensitive attribute", |call| extreme(call, Ordering::Less)),
    shallow("max", "case_sensitive attribute", |call| extreme(call, Ordering::Greater)),
    shallow("sum", "attribute start", sum),
    shallow("groupby", "attribute default case_sensitive", groupby),
    shallow("batch", "linecount fill_with", batch),
    shallow("slice", "slices fill_with", slice),
    shallow("flatten", "levels skip_nulls", flatten_input),
    strict("union", "b", |call| sets(call, |a, b| a.union(b).collect())),
    strict("intersect", "b", intersect),
    strict("difference", "b", |call| sets(call, |a, b| a.difference(b).collect())),
    strict("symmetric_difference", "b", |call| sets(call, |a, b| a.symmetric_difference(b).collect())),
    shallow("zip", "* strict", zip_shortest),
    shallow("zip_longest", "* fillvalue", |call| Ok(zip(&sequences(call)?, Some(&call.get("fillvalue").into())))),
    shallow("product", "* repeat", |call| product(&vec![sequences(call)?; call.size_or("repeat", 1)?].concat())),
    shallow("permutations", "r", |call| choose(call, |chosen, next| !chosen.contains(&next))),
    shallow("combinations", "r", |call| choose(call, |chosen, next| chosen.last().is_none_or(|last| *last < next))),
    shallow("subelements", "subelements skip_missing", subelements),
];

fn list(call: &FunctionCall<'_>) -> Result {
    let items = call.templar.sequence(&call.input)?;
    if items.is_plain() { Ok(Value::List(items)) } else { call.items().map(Value::from) }
}

fn length(call: &FunctionCall<'_>) -> Result {
    let length = match &Shared::peek(&call.input) {
        Value::Text(text) => text.chars().count(),
        Value::Map(map) => map.len(),
        other => call.templar.sequence(other)?.len(),
    };
    Ok(length.into())
}

fn reverse(call: &FunctionCall<'_>) -> Result {
    match call.input.as_str() {
        Some(text) => Ok(text.chars().rev().collect::<String>().into()),
        None => Ok(call.items()?.into_iter().rev().collect()),
    }
}

fn join(call: &FunctionCall<'_>) -> Result {
    let mut parts = Vec::new();
    for item in call.items()? {
        parts.push(call.templar.complete(&attribute_of(call, &item))?.to_string());
    }
    let between = call.text_or("d", "");
    checked_size((parts.len() * between.len()) as i128)?;
    Ok(parts.join(&between).into())
}

fn sort(call: &FunctionCall<'_>) -> Result {
    let mut keyed = with_keys(call)?;
    // Inside a list, equal keys need no order.
    keyed.iter_mut().for_each(|keyed| keyed.key = vec![&keyed.key].into());
    sort_by_key(&mut keyed, |keyed| &keyed.key, call.flag("reverse"))?;
    Ok(keyed.into_iter().map(|keyed| keyed.item).collect())
}

fn unique(call: &FunctionCall<'_>) -> Result {
    let mut keyed = with_keys(call)?;
    // Among lists and dicts, Ansible compares whole items as they are.
    if keyed.iter().any(|keyed| hashable(&keyed.key).is_err()) {
        if call.flag("attribute") || matches!(call.get("case_sensitive"), Some(Value::Bool(false))) {
            return Err(error("among lists and dicts, it cannot fall back on `attribute` or `case_sensitive=false`"));
        }
        for Keyed { key, item } in &mut keyed {
            *key = call.templar.complete(item)?;
        }
    }
    let mut seen = IndexSet::new();
    let mut kept = Vec::new();
    for Keyed { key, item } in keyed {
        if seen.insert(key) {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn sum(call: &FunctionCall<'_>) -> Result {
    let mut sum = call.get("start").cloned().unwrap_or(Value::Int(0));
    if sum.as_str().is_some() {
        return Err(error("cannot add up text. Use `join`"));
    }
    for item in call.items()? {
        sum = operators::binary(call.templar, BinOpKind::Add, &sum, &attribute_of(call, &item))?;
    }
    Ok(sum)
}

fn groupby(call: &FunctionCall<'_>) -> Result {
    let mut keyed = with_keys(call)?;
    sort_by_key(&mut keyed, |keyed| &keyed.key, false)?;
    let group = |members: &[Keyed]| {
        let grouper = attribute_of(call, &members[0].item);
        Sequence::Group.of([grouper, members.iter().map(|member| &member.item).collect()])
    };
    Ok(keyed.chunk_by(|a, b| a.key == b.key).map(group).collect())
}

fn batch(call: &FunctionCall<'_>) -> Result {
    let items = call.items()?;
    match call.size_or("linecount", 1)? {
        0 if items.is_empty() => Ok(items.into()),
        0 if call.integer("linecount")? == 0 => Ok(vec![Vec::new(), items].into()),
        0 => Ok(vec![items].into()),
        size => Ok(items.chunks(size).map(|batch| filled(call, batch, size)).collect()),
    }
}

fn slice(call: &FunctionCall<'_>) -> Result {
    let items = call.items()?;
    let slices = match call.integer("slices")? {
        0 => return Err(error("division by zero")),
        ..0 => return Ok(Vec::<Value>::new().into()),
        slices => checked_count(slices)?,
    };
    let size = items.len() / slices;
    let longer_slices = items.len() % slices;
    let start = |slice: usize| slice * size + slice.min(longer_slices);
    Ok((0..slices).map(|slice| filled(call, &items[start(slice)..start(slice + 1)], size + 1)).collect())
}

fn empty(which: &str) -> Gap {
    Gap::Undefined(format!("No {which} item, sequence was empty."))
}

fn attribute_of(call: &FunctionCall<'_>, item: &Value) -> Value {
    let Some(path) = call.get("attribute") else { return item.clone() };
    call.templar.path_or(item, path, call.get("default"))
}

struct Keyed {
    /// What the item is sorted, grouped or compared by.
    key: Value,
    item: Value,
}

fn with_keys(call: &FunctionCall<'_>) -> Result<Vec<Keyed>> {
    let key_of = |item: &Value| match call.get("attribute").and_then(Value::as_str) {
        Some(paths) if paths.contains(',') => {
            paths.split(',').map(|path| case_folded(call, call.templar.path(item, &path.into()))).collect()
        }
        _ => case_folded(call, attribute_of(call, item)),
    };
    call.items()?.into_iter().map(|item| Ok(Keyed { key: call.templar.complete(&key_of(&item))?, item })).collect()
}

/// Text in lower case, unless the call is `case_sensitive`.
pub fn case_folded(call: &FunctionCall<'_>, key: Value) -> Value {
    match key.as_str() {
        Some(text) if !call.flag("case_sensitive") => text.to_lowercase().into(),
        _ => key,
    }
}

fn extreme(call: &FunctionCall<'_>, wanted: Ordering) -> Result {
    let mut keyed = with_keys(call)?.into_iter();
    let mut best = keyed.next().ok_or_else(|| empty("aggregated"))?;
    for next in keyed {
        if compare(&next.key, &best.key)? == wanted {
            best = next;
        }
    }
    Ok(best.item)
}

/// `map` and `select` take null and other false values for an empty list.
fn items_if_any(call: &FunctionCall<'_>) -> Result<Vec<Value>> {
    call.check_arguments()?;
    if call.templar.truth(&call.input)? { call.templar.iterate(&call.input) } else { Ok(Vec::new()) }
}

fn map(call: &FunctionCall<'_>) -> Result {
    let items = items_if_any(call)?.into_iter();
    let Some((name, positional)) = call.rest.split_first() else {
        call.need("attribute")?;
        return Ok(items.map(|item| attribute_of(call, &item)).collect());
    };
    let name = name.to_string();
    let filter = call.templar.filter(&name)?;
    let arguments = Arguments { positional: positional.to_vec(), named: call.named.clone() };
    Ok(items.map(|item| filter.call(call.templar, item, arguments.clone()).unwrap_or_else(Value::from)).collect())
}

fn select_by_attribute(call: &FunctionCall<'_>, wanted: bool) -> Result {
    let (path, test) = call.rest.split_first().ok_or_else(|| error("the attribute's name is missing"))?;
    select(call, Some(path), test, wanted)
}

/// `given` is a test's name and its arguments. Without any, the test is for truth.
fn select(call: &FunctionCall<'_>, path: Option<&Value>, given: &[Value], wanted: bool) -> Result {
    let name = given.first().map(Value::to_string);
    let test = name.as_deref().map(|name| call.templar.test(name)).transpose()?;
    let arguments = Arguments { positional: given.iter().skip(1).cloned().collect(), named: call.named.clone() };
    let mut kept = Vec::new();
    for item in items_if_any(call)? {
        let subject = path.map_or_else(|| item.clone(), |path| call.templar.path(&item, path));
        let verdict = match test {
            Some(test) => test.call(call.templar, subject, arguments.clone())?,
            None => subject,
        };
        if call.templar.truth(&verdict)? == wanted {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn filled(call: &FunctionCall<'_>, items: &[Value], size: usize) -> Value {
    items.iter().chain(call.get("fill_with").into_iter().cycle()).take(size).collect()
}

fn flatten_input(call: &FunctionCall<'_>) -> Result {
    let levels = if call.get("levels").is_some() { call.integer("levels")?.max(0) } else { -1 };
    let flat = flatten(&call.items()?, levels, call.flag_or("skip_nulls", true));
    flat.iter().try_for_each(usable)?;
    Ok(flat.into())
}

/// A negative `levels` flattens to any depth.
pub fn flatten(items: &[Value], levels: i128, skip_nulls: bool) -> Vec<Value> {
    let mut flat = Vec::new();
    for item in items {
        match item {
            Value::List(inner) if levels != 0 => flat.extend(flatten(inner, levels - 1, skip_nulls)),
            _ if skip_nulls && (item.is_null() || matches!(item.as_str(), Some("None" | "null"))) => {}
            _ => flat.push(item.clone()),
        }
    }
    flat
}

fn sets(call: &FunctionCall<'_>, combine: fn(&IndexSet<Value>, &IndexSet<Value>) -> Value) -> Result {
    let own = call.items()?.into_iter().collect();
    let other = call.templar.iterate(call.need("b")?)?.into_iter().collect();
    Ok(combine(&own, &other))
}

fn intersect(call: &FunctionCall<'_>) -> Result {
    // Python looks for such items in the text itself, which it cannot.
    if call.need("b")?.as_str().is_some() {
        call.items()?.iter().try_for_each(|item| hashable(item).map(drop))?;
    }
    sets(call, |a, b| a.intersection(b).collect())
}

fn sequences(call: &FunctionCall<'_>) -> Result<Vec<Vec<Value>>> {
    [&call.input].into_iter().chain(&call.rest).map(|sequence| call.items_of(sequence)).collect()
}

fn zip_shortest(call: &FunctionCall<'_>) -> Result {
    let given = [&call.input].into_iter().chain(&call.rest);
    let sequences = given.map(|sequence| call.templar.iterate(sequence)).collect::<Result<Vec<_>>>()?;
    let rows = sequences.iter().map(Vec::len).min().unwrap_or(0);
    sequences.iter().flat_map(|items| &items[..rows]).try_for_each(usable)?;
    // Python finds the end only after it has taken one more item from each sequence before the shortest.
    sequences.iter().map_while(|items| items.get(rows)).try_for_each(usable)?;
    if call.flag("strict") && sequences.windows(2).any(|pair| pair[0].len() != pair[1].len()) {
        return Err(error("the lists differ in length"));
    }
    Ok(zip(&sequences, None))
}

/// Stops at the shortest sequence, or with `fill` at the longest.
pub fn zip(sequences: &[Vec<Value>], fill: Option<&Value>) -> Value {
    let lengths = sequences.iter().map(Vec::len);
    let rows = if fill.is_some() { lengths.max() } else { lengths.min() };
    (0..rows.unwrap_or(0))
        .map(|row| Sequence::Tuple.of(sequences.iter().map(|items| items.get(row).or(fill))))
        .collect()
}

pub fn product(sequences: &[Vec<Value>]) -> Result {
    let width = sequences.len() as i128;
    let cells = sequences.iter().fold(width, |cells, items| cells.saturating_mul(items.len() as i128));
    checked_count(cells)?;
    let mut rows: Vec<Vec<&Value>> = vec![Vec::new()];
    for items in sequences {
        rows = rows.iter().flat_map(|row| items.iter().map(move |item| [&row[..], &[item]].concat())).collect();
    }
    Ok(rows.into_iter().map(|row| Sequence::Tuple.of(row)).collect())
}

/// Rows of `r` items. `may_follow` gets the indices that a row has so far, and the one that is to come next.
fn choose(call: &FunctionCall<'_>, may_follow: fn(&[usize], usize) -> bool) -> Result {
    let items = call.items()?;
    if call.integer_or("r", 0)? < 0 {
        return Err(error("`r` cannot be negative"));
    }
    let mut rows = vec![Vec::new()];
    for chosen in 0..call.size_or("r", items.len() as i128)? {
        checked_count((rows.len() * items.len() * (chosen + 1)) as i128)?;
        let mut longer = Vec::new();
        for row in &rows {
            let followers = (0..items.len()).filter(|next| may_follow(row, *next));
            longer.extend(followers.map(|next| [&row[..], &[next]].concat()));
        }
        rows = longer;
    }
    Ok(rows.iter().map(|row| Sequence::Tuple.of(row.iter().map(|index| &items[*index]))).collect())
}

/// Pairs each record with each member of its list at a path.
fn subelements(call: &FunctionCall<'_>) -> Result {
    let records = match &call.input {
        Value::Map(map) => map.values().cloned().collect(),
        Value::List(items) if items.kind() == Sequence::List => call.items()?,
        _ => return Err(error("obj must be a list of dicts or a nested dict")),
    };
    let path = match call.need("subelements")? {
        Value::Text(path) => path.split('.').map(Value::from).collect(),
        Value::List(path) => path.to_vec(),
        _ => return Err(error("subelements must be a list or a string")),
    };
    let mut pairs = Vec::new();
    for record in &records {
        let members = members_at(record, &path, call.flag("skip_missing"))?;
        pairs.extend(members.iter().map(|member| Sequence::Tuple.of([record, member])));
    }
    Ok(pairs.into())
}

/// The list that `path` leads to.
pub fn members_at<'a>(record: &'a Value, path: &[Value], skip_missing: bool) -> Result<&'a [Value]> {
    let mut reached = record;
    for key in path {
        usable(reached)?;
        let not_a_map = || error(format!("the key before {key:?} should point to a dictionary, got {reached:?}"));
        reached = match reached.as_map().ok_or_else(not_a_map)?.get(key) {
            Some(inner) => inner,
            None if skip_missing => return Ok(&[]),
            None => return Err(error(format!("could not find {key:?} key in iterated item {reached:?}"))),
        };
    }
    usable(reached)?;
    reached.as_list().ok_or_else(|| error(format!("{path:?} should point to a list, got {reached:?}")))
}
