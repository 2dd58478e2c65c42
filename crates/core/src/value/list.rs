//! A list that can be large, and still cheap to pass through templates and to add to.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Sequence, Value, secret};

/// Reading and dropping a chain of sums recurse, so a longer one is written out.
const LONGEST_CHAIN: usize = 256;

/// A sum of two lists is written out only when it is read, so adding to a variable in a loop copies nothing.
#[derive(Default)]
pub struct List {
    items: OnceLock<Vec<Value>>,
    sum: Mutex<Option<Sum>>,
    is_plain: OnceLock<bool>,
    kind: Sequence,
}

impl Sequence {
    pub fn of<T: Into<Value>>(self, items: impl IntoIterator<Item = T>) -> Value {
        let items: Vec<Value> = items.into_iter().map(Into::into).collect();
        Value::List(Arc::new(List { kind: self, ..items.into() }))
    }
}

#[derive(Clone)]
struct Sum {
    halves: [Arc<List>; 2],
    length: usize,
    /// How deep the sums that are not written out nest.
    chain: usize,
}

impl List {
    pub fn sum(first: &Arc<Self>, second: &Arc<Self>) -> Arc<Self> {
        if second.is_empty() {
            return first.clone();
        }
        if first.is_empty() {
            return second.clone();
        }
        let halves = [first.clone(), second.clone()];
        let length = first.len() + second.len();
        let chain_of = |half: &Self| half.sum.lock().as_ref().map_or(0, |sum| sum.chain);
        let chain = 1 + chain_of(first).max(chain_of(second));
        let list = Self {
            items: OnceLock::new(),
            sum: Mutex::new(Some(Sum { halves, length, chain })),
            is_plain: (first.is_plain() && second.is_plain()).into(),
            kind: Sequence::List,
        };
        if chain > LONGEST_CHAIN {
            list.written_out();
        }
        Arc::new(list)
    }

    pub fn kind(&self) -> Sequence {
        self.kind
    }

    pub fn len(&self) -> usize {
        let of_sum = self.sum.lock().as_ref().map(|sum| sum.length);
        of_sum.unwrap_or_else(|| self.written_out().len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it holds, at any depth, no template, gap, object, tuple or secret, so that a search can skip it.
    pub fn is_plain(&self) -> bool {
        *self.is_plain.get_or_init(|| {
            self.iter().all(|item| !item.holds_special(|_| true) && !secret::is_given_away_by_name(item))
        })
    }

    fn written_out(&self) -> &Vec<Value> {
        self.items.get_or_init(|| {
            let sum = self.sum.lock().take();
            let mut items = Vec::new();
            for half in sum.iter().flat_map(|sum| &sum.halves) {
                half.append_to(&mut items);
            }
            items
        })
    }

    fn append_to(&self, items: &mut Vec<Value>) {
        let sum = self.sum.lock().clone();
        match sum {
            Some(sum) => sum.halves.iter().for_each(|half| half.append_to(items)),
            None => items.extend_from_slice(self),
        }
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self { items: items.into(), ..Self::default() }
    }
}

impl Clone for List {
    fn clone(&self) -> Self {
        Self { kind: self.kind, ..self.to_vec().into() }
    }
}

impl Deref for List {
    type Target = Vec<Value>;
    fn deref(&self) -> &Vec<Value> {
        self.written_out()
    }
}

impl DerefMut for List {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        self.written_out();
        self.is_plain.take();
        self.items.get_mut().expect("it was just written out")
    }
}
