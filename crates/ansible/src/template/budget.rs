//! Bounds on the work of one template, with all the variables that it reads, and on what it makes.

use std::cell::Cell;

use rackwright_core::runtime;
use rackwright_core::value::Value;

use super::shared::Shared;
use super::{Result, error};

const MOST_STEPS: usize = 2_000_000;
const LARGEST_RESULT: usize = 32 << 20;
const MOST_ITEMS: usize = 5_000_000;
const STEPS_BETWEEN_WAITS: usize = 4096;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The outermost template starts the count, and those inside it go on with it.
pub fn counted<T>(render: impl FnOnce() -> T) -> T {
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        STEPS.set(0);
    }
    let rendered = render();
    DEPTH.set(DEPTH.get() - 1);
    rendered
}

/// Also where a signal or a task's `timeout` ends a long template.
pub fn step() -> Result<()> {
    match STEPS.replace(STEPS.get() + 1) {
        MOST_STEPS.. => Err(error(format!("the template takes more than {MOST_STEPS} steps, the limit"))),
        steps if (steps + 1).is_multiple_of(STEPS_BETWEEN_WAITS) => runtime::wait(async {}).map_err(error),
        _ => Ok(()),
    }
}

/// For the length of a text, before it is made.
pub fn checked_size(size: i128) -> Result<usize> {
    let size = usize::try_from(size.max(0)).ok().filter(|size| *size <= LARGEST_RESULT);
    size.ok_or_else(|| error(format!("the result would be larger than {} MiB, the limit", LARGEST_RESULT >> 20)))
}

/// For the length of a list, before it is made.
pub fn checked_count(count: i128) -> Result<usize> {
    let count = usize::try_from(count.max(0)).ok().filter(|count| *count <= MOST_ITEMS);
    count.ok_or_else(|| error(format!("the result would have more than {MOST_ITEMS} items, the limit")))
}

/// How large a value is when it is written out: parts that it shares count each time.
#[derive(Default)]
pub struct Extent {
    pub items: usize,
    /// Of text.
    pub bytes: usize,
}

/// Fails as soon as the value proves too large.
pub fn extent(value: &Value) -> Result<Extent> {
    let mut extent = Extent::default();
    extent.add(value)?;
    Ok(extent)
}

impl Extent {
    fn add(&mut self, value: &Value) -> Result<()> {
        self.items = checked_count(self.items as i128 + 1)?;
        self.bytes = checked_size((self.bytes + value.as_str().map_or(0, str::len)) as i128)?;
        match value {
            Value::Object(_) if Shared::is(value) => self.add(&Shared::peek(value)),
            Value::List(items) => items.iter().try_for_each(|item| self.add(item)),
            Value::Map(map) => map.values().try_for_each(|item| self.add(item)),
            _ => Ok(()),
        }
    }
}
