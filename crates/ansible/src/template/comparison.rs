//! Python's `==`, `<` and `in`. An item of a list or dict has to be defined only once a comparison reaches it.

use std::cmp::Ordering;

use rackwright_core::value::python::compare;
use rackwright_core::value::{Dict, List, Sequence, Value};

use super::failure::{hashable, usable};
use super::shared::Shared;
use super::{Result, Templar, error};

pub struct Comparison<'a> {
    templar: &'a Templar<'a>,
    /// Whether to reach a list or dict is to reach each of its own items.
    is_eager: bool,
}

impl<'a> Comparison<'a> {
    pub fn of_operator(templar: &'a Templar<'a>) -> Self {
        Self { templar, is_eager: false }
    }

    /// Inside a filter, test or method, Ansible is less forgiving.
    pub fn of_function(templar: &'a Templar<'a>) -> Self {
        Self { templar, is_eager: true }
    }

    pub fn equal(&self, left: &Value, right: &Value) -> Result<bool> {
        match (self.reach(left)?, self.reach(right)?) {
            (Value::List(left), Value::List(right)) if left.kind().is_like(right.kind()) => {
                let is_as_long = left.len() == right.len();
                // Python looks at the length of lists first, and of tuples last.
                if !is_as_long && !left.kind().is_tuple() {
                    return Ok(false);
                }
                Ok(self.first_difference(&left, &right)?.is_none() && is_as_long)
            }
            (Value::Map(left), Value::Map(right)) => self.equal_dicts(&left, &right),
            (left, right) => Ok(left == right),
        }
    }

    /// There is none with a float that is not a number.
    pub fn order(&self, left: &Value, right: &Value) -> Result<Option<Ordering>> {
        match (self.reach(left)?, self.reach(right)?) {
            (Value::List(left), Value::List(right)) if left.kind().is_like(right.kind()) => {
                match self.first_difference(&left, &right)? {
                    Some(index) => self.order(&left[index], &right[index]),
                    None => Ok(Some(left.len().cmp(&right.len()))),
                }
            }
            (left, right) => {
                let order = compare(&left, &right)?;
                let is_nan = |value: &Value| value.as_float().is_some_and(f64::is_nan);
                Ok((!is_nan(&left) && !is_nan(&right)).then_some(order))
            }
        }
    }

    pub fn contains(&self, whole: &Value, part: &Value) -> Result<bool> {
        match Shared::peek(whole) {
            Value::Map(map) => Ok(map.contains_key(hashable(&self.templar.complete(part)?)?)),
            Value::Text(text) => {
                let part = self.templar.complete(part)?;
                let unfit = || error(format!("cannot look for '{}' in text", part.type_name()));
                Ok(text.contains(part.as_str().ok_or_else(unfit)?))
            }
            list @ Value::List(_) => {
                Ok(self.position(self.reach(&list)?.as_list().unwrap_or_default(), part)?.is_some())
            }
            other => match self.templar.has_name(&other, part) {
                Some(verdict) => Ok(verdict),
                None => Ok(self.position(&self.templar.iterate(&other)?, part)?.is_some()),
            },
        }
    }

    pub fn position(&self, items: &[Value], wanted: &Value) -> Result<Option<usize>> {
        for (index, item) in items.iter().enumerate() {
            if self.equal(item, wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn first_difference(&self, left: &List, right: &List) -> Result<Option<usize>> {
        for (index, (left, right)) in left.iter().zip(right.iter()).enumerate() {
            if !self.equal(left, right)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn equal_dicts(&self, left: &Dict, right: &Dict) -> Result<bool> {
        if left.len() != right.len() {
            return Ok(false);
        }
        for (key, item) in left.iter() {
            let Some(other) = right.get(key) else { return Ok(false) };
            if !self.equal(item, other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `value` with its outside known. Gaps may stay inside.
    fn reach(&self, value: &Value) -> Result {
        let value = if matches!(value, Value::Object(_)) { self.templar.settle(value) } else { value.clone() };
        match &value {
            Value::List(items) if self.is_eager && items.kind() == Sequence::List && !items.is_plain() => {
                items.iter().try_for_each(usable)?;
            }
            Value::Map(map) if self.is_eager && !map.is_large_and_plain() => {
                map.values().try_for_each(usable)?;
            }
            Value::Gap(_) | Value::Object(_) => return self.templar.complete(&value),
            _ => {}
        }
        Ok(value)
    }
}
