//! The objects of one kind, by ids that are never used twice.

use std::collections::BTreeMap;

use rackwright_core::value::{Value, map, merge_patch};

use super::Refusal;

pub struct Table<T> {
    rows: BTreeMap<i64, T>,
    last_id: i64,
}

fn missing() -> Refusal {
    (404, "Not found".into())
}

impl<T> Table<T> {
    pub fn of(rows: impl IntoIterator<Item = T>) -> Self {
        Self::with_ids((1..).zip(rows))
    }

    pub fn with_ids(rows: impl Iterator<Item = (i64, T)>) -> Self {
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

    pub fn get(&self, id: i64) -> Result<&T, Refusal> {
        self.rows.get(&id).ok_or_else(missing)
    }

    /// Replaces the one with this id, or adds one. Gives the id.
    pub fn store(&mut self, id: Option<i64>, row: T) -> Result<i64, Refusal> {
        id.map(|id| self.get(id)).transpose()?;
        self.last_id += i64::from(id.is_none());
        let id = id.unwrap_or(self.last_id);
        self.rows.insert(id, row);
        Ok(id)
    }

    pub fn remove(&mut self, id: i64) -> Result<T, Refusal> {
        self.rows.remove(&id).ok_or_else(missing)
    }
}

impl Table<Value> {
    pub fn listed(&self) -> Value {
        self.iter().map(|(id, row)| merge_patch(row, &map! { "id" => id }.into())).collect()
    }
}
