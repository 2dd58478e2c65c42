//! The objects of one kind, by ids that are never used twice.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::refusal::{Refusal, Result};
use crate::json::ValueExt;

pub struct Table<T> {
    rows: BTreeMap<i64, T>,
    last_id: i64,
}

fn missing() -> Refusal {
    Refusal::new(404, "Not found")
}

impl<T> Table<T> {
    /// With ids from 1.
    pub fn numbered(rows: impl IntoIterator<Item = T>) -> Self {
        Self::by_id((1..).zip(rows))
    }

    pub fn by_id(rows: impl Iterator<Item = (i64, T)>) -> Self {
        let rows: BTreeMap<_, _> = rows.collect();
        Self { last_id: rows.keys().max().copied().unwrap_or_default(), rows }
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &T)> {
        self.rows.iter().map(|(id, row)| (*id, row))
    }

    /// All but the one with this id.
    pub fn others(&self, id: Option<i64>) -> impl Iterator<Item = &T> {
        self.iter().filter(move |(own, _)| Some(*own) != id).map(|(_, row)| row)
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.rows.values()
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.rows.values_mut()
    }

    pub fn get(&self, id: i64) -> Result<&T> {
        self.rows.get(&id).ok_or_else(missing)
    }

    /// Replaces the one with this id, or adds one. Gives the id.
    pub fn store(&mut self, id: Option<i64>, row: T) -> Result<i64> {
        match id {
            Some(id) if !self.rows.contains_key(&id) => return Err(missing()),
            Some(_) => {}
            None => self.last_id += 1,
        }
        let id = id.unwrap_or(self.last_id);
        self.rows.insert(id, row);
        Ok(id)
    }

    pub fn remove(&mut self, id: i64) -> Result<T> {
        self.rows.remove(&id).ok_or_else(missing)
    }
}

impl Table<Value> {
    /// Each row, with its id in it.
    pub fn with_ids(&self) -> impl Iterator<Item = Value> {
        self.iter().map(|(id, row)| row.clone().extended(json!({"id": id})))
    }
}
