//! A map that can be large, and still cheap to pass through templates and to add to.

use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use indexmap::Equivalent;

use super::{Map, Value, secret};

/// A smaller map is as quickly copied or searched as asked about.
const LARGE: usize = 32;

/// A large map with a few more entries is written out only when it is read whole, so a loop that adds to a variable
/// seldom copies it.
#[derive(Default)]
pub struct Dict {
    entries: OnceLock<Map>,
    amendment: Option<Box<Amendment>>,
    is_plain: OnceLock<bool>,
}

struct Amendment {
    /// It has no amendment of its own.
    base: Arc<Dict>,
    more: Map,
    /// Of both together.
    length: usize,
}

impl Dict {
    /// `under` with the entries of `over`, as Python's `update` leaves it.
    pub fn updated(under: &Arc<Self>, over: &Map) -> Self {
        let (base, mut more) = match &under.amendment {
            Some(amendment) => (&amendment.base, amendment.more.clone()),
            None => (under, Map::new()),
        };
        more.extend(over.clone());
        let new_keys = over.keys().filter(|key| under.get(*key).is_none()).count();
        let amendment = Amendment { base: base.clone(), more, length: under.len() + new_keys };
        let is_still_plain = under.is_large_and_plain() && is_plain(over) && !over.keys().any(secret::bears_on_others);
        if !is_still_plain {
            return amendment.written_out().into();
        }
        // Each step copies `more`, so beyond this size, copying the base once costs less.
        if amendment.more.len() > base.len().isqrt() {
            return Self { is_plain: true.into(), ..amendment.written_out().into() };
        }
        Self { entries: OnceLock::new(), amendment: Some(Box::new(amendment)), is_plain: true.into() }
    }

    pub fn get<Key: Hash + Equivalent<Value> + ?Sized>(&self, key: &Key) -> Option<&Value> {
        match &self.amendment {
            Some(amendment) => amendment.more.get(key).or_else(|| amendment.base.get(key)),
            None => self.written_out().get(key),
        }
    }

    pub fn contains_key<Key: Hash + Equivalent<Value> + ?Sized>(&self, key: &Key) -> bool {
        self.get(key).is_some()
    }

    pub fn len(&self) -> usize {
        self.amendment.as_ref().map_or_else(|| self.written_out().len(), |amendment| amendment.length)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// If so, a search can skip it. Plain means what it does for a [`List`](super::List).
    pub fn is_large_and_plain(&self) -> bool {
        self.len() >= LARGE && *self.is_plain.get_or_init(|| is_plain(self))
    }

    fn written_out(&self) -> &Map {
        self.entries.get_or_init(|| self.amendment.as_deref().map(Amendment::written_out).unwrap_or_default())
    }
}

impl Amendment {
    fn written_out(&self) -> Map {
        let mut entries = Map::clone(&self.base);
        entries.extend(self.more.clone());
        entries
    }
}

fn is_plain(entries: &Map) -> bool {
    entries.values().all(|item| !item.holds_special(|_| true))
        && !has_unfit_key(entries)
        && !secret::has_entry_given_away(entries)
}

pub fn has_unfit_key(entries: &Map) -> bool {
    entries.keys().any(|key| key.as_list().is_some() || key.is_omit())
}

impl From<Map> for Dict {
    fn from(entries: Map) -> Self {
        Self { entries: entries.into(), amendment: None, is_plain: OnceLock::new() }
    }
}

impl Clone for Dict {
    fn clone(&self) -> Self {
        self.written_out().clone().into()
    }
}

impl PartialEq for Dict {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.written_out() == other.written_out()
    }
}

impl Deref for Dict {
    type Target = Map;
    fn deref(&self) -> &Map {
        self.written_out()
    }
}

impl DerefMut for Dict {
    fn deref_mut(&mut self) -> &mut Map {
        self.written_out();
        self.amendment = None;
        self.is_plain.take();
        self.entries.get_mut().expect("it was just written out")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    fn table(size: usize) -> Arc<Dict> {
        Arc::new((0..size).map(|key| (key.into(), key.into())).collect::<Map>().into())
    }

    #[test]
    fn many_updates_give_what_inserting_gives_and_seldom_copy() {
        let mut expected = Map::new();
        let mut dict = table(0);
        let mut copies = 0;
        for step in 0..2000_usize {
            let over = map! { step * 7 % 1500 => step };
            expected.extend(over.clone());
            dict = Arc::new(Dict::updated(&dict, &over));
            assert_eq!(dict.len(), expected.len());
            assert_eq!(dict.get(&Value::from(0)), expected.get(&Value::from(0)));
            copies += usize::from(dict.entries.get().is_some());
        }
        assert!(dict.iter().eq(&expected));
        assert!(copies < 150, "{copies}");
    }

    #[test]
    fn a_secret_that_an_update_brings_or_reveals_is_hidden() {
        let is_hidden = |dict: Dict| !format!("{:?}", Value::Map(Arc::new(dict))).contains("open-sesame");
        assert!(is_hidden(Dict::updated(&table(100), &map! { "password" => "open-sesame" })));
        let unnamed = Arc::new(Dict::updated(&table(100), &map! { "value" => "open-sesame" }));
        assert!(unnamed.is_large_and_plain());
        let named = Dict::updated(&unnamed, &map! { "name" => "DB_PASSWORD" });
        assert!(!named.is_large_and_plain());
    }
}
