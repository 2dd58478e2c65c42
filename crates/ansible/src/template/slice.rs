//! Python's slices and indices.

use rackwright_core::value::{Sequence, Value, secret};

use super::{Result, error};

/// `[start:stop:step]`.
pub struct Slice {
    pub start: Option<i128>,
    pub stop: Option<i128>,
    pub step: i128,
}

impl Slice {
    pub fn of(&self, value: &Value) -> Result {
        if self.step == 0 {
            return Err(error("slice step cannot be zero"));
        }
        match value {
            Value::List(items) => {
                let kind = if items.kind().is_tuple() { Sequence::Tuple } else { Sequence::List };
                Ok(kind.of(self.indices(items.len()).map(|index| &items[index])))
            }
            Value::Text(text) => {
                let chars: Vec<char> = text.chars().collect();
                let part: String = self.indices(chars.len()).map(|index| chars[index]).collect();
                Ok(secret::derive(part.into(), [value]))
            }
            _ if value.is_lacking() => Ok(value.clone()),
            other => Err(error(format!("object of type '{}' cannot be sliced", other.type_name()))),
        }
    }

    fn indices(&self, length: usize) -> impl Iterator<Item = usize> {
        let last = length as i128 - 1;
        let (whole_start, whole_stop) = if self.step > 0 { (0, last + 1) } else { (last, -1) };
        let lowest = whole_start.min(whole_stop);
        let highest = whole_start.max(whole_stop);
        let bound = |index| from_start(index, length).clamp(lowest, highest);
        let start = self.start.map_or(whole_start, bound);
        let stop = self.stop.map_or(whole_stop, bound);
        range(start, stop, self.step).map(|index| index as usize)
    }
}

/// A negative index counts from the end.
pub fn from_start(index: i128, length: usize) -> i128 {
    if index < 0 { index + length as i128 } else { index }
}

/// Where `index` points among `length` items, if at one of them.
pub fn position(index: i128, length: usize) -> Option<usize> {
    usize::try_from(from_start(index, length)).ok().filter(|position| *position < length)
}

pub fn range(start: i128, stop: i128, step: i128) -> impl Iterator<Item = i128> {
    let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
    numbers.take_while(move |number| if step > 0 { *number < stop } else { *number > stop })
}
