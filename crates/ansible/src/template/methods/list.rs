//! The methods of Python's `list`.

use rackwright_core::value::Value;
use rackwright_core::value::python::sort_by_key;

use super::in_place::change_list;
use crate::template::budget::checked_count;
use crate::template::comparison::Comparison;
use crate::template::function::{Function, FunctionCall, lenient, shallow};
use crate::template::shared::Shared;
use crate::template::{Result, error, slice};

pub static METHODS: &[Function] = &[
    shallow("index", "item", |call| position(call).map(Value::from)),
    shallow("count", "item", count),
    shallow("copy", "", |call| Ok(call.input.clone())),
    lenient("append", "item", append),
    lenient("extend", "items", extend),
    lenient("insert", "index item", insert),
    lenient("pop", "index", pop),
    lenient("remove", "item", remove),
    lenient("clear", "", clear),
    lenient("reverse", "", reverse),
    lenient("sort", "reverse", sort),
];

fn position(call: &FunctionCall<'_>) -> Result<usize> {
    let wanted = call.need("item")?;
    let found = Comparison::of_function(call.templar).position(&call.items()?, wanted)?;
    found.ok_or_else(|| error(format!("{wanted:?} is not in list")))
}

fn count(call: &FunctionCall<'_>) -> Result {
    let wanted = call.need("item")?;
    let mut count = 0_usize;
    for item in call.templar.iterate(&call.input)? {
        count += usize::from(Comparison::of_operator(call.templar).equal(&item, wanted)?);
    }
    Ok(count.into())
}

fn append(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        items.push(Shared::wrap(call.need("item")?));
        Ok(())
    })
}

fn extend(call: &FunctionCall<'_>) -> Result {
    let more = call.templar.iterate(call.need("items")?)?;
    change_list(call, |items| {
        checked_count((items.len() + more.len()) as i128)?;
        items.extend(more.iter().map(Shared::wrap));
        Ok(())
    })
}

fn insert(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        let index = slice::from_start(call.int("index")?, items.len()).clamp(0, items.len() as i128);
        items.insert(index as usize, Shared::wrap(call.need("item")?));
        Ok(())
    })
}

fn pop(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        let index = slice::position(call.int_or("index", -1)?, items.len());
        Ok(items.remove(index.ok_or_else(|| error("index out of range"))?))
    })
}

fn remove(call: &FunctionCall<'_>) -> Result {
    let index = position(call)?;
    change_list(call, |items| {
        items.remove(index);
        Ok(())
    })
}

fn sort(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        let mut keyed: Vec<_> = items.iter().map(|item| (call.templar.settle(item), item.clone())).collect();
        sort_by_key(&mut keyed, |(key, _)| key, call.flag("reverse"))?;
        *items = keyed.into_iter().map(|(_, item)| item).collect();
        Ok(())
    })
}

fn clear(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        items.clear();
        Ok(())
    })
}

fn reverse(call: &FunctionCall<'_>) -> Result {
    change_list(call, |items| {
        items.reverse();
        Ok(())
    })
}
