//! Variables from several places, which hosts share instead of each having a copy.

use std::sync::Arc;

use rackwright_core::value::{Dict, Map};

/// From the weakest to the strongest.
#[derive(Clone, Default)]
pub struct Layers(Vec<Arc<Dict>>);

impl Layers {
    pub fn add(&mut self, stronger: Arc<Dict>) {
        if !stronger.is_empty() {
            self.0.push(stronger);
        }
    }

    pub fn add_all(&mut self, stronger: Self) {
        self.0.extend(stronger.0);
    }

    pub fn strongest_first(&self) -> impl Iterator<Item = &Map> {
        self.0.iter().rev().map(|layer| -> &Map { layer })
    }

    pub fn merged(&self) -> Map {
        self.0.iter().flat_map(|layer| Map::clone(layer)).collect()
    }
}
