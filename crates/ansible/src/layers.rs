//! Variables from several places, which hosts share instead of each having a copy.

use std::sync::Arc;

use rackwright_core::value::{Dict, Map};

const WORTH_SHARING: usize = 64;

/// From the weakest to the strongest.
#[derive(Clone, Default)]
pub struct Layers(Vec<Arc<Dict>>);

impl Layers {
    pub fn add(&mut self, stronger: Arc<Dict>) {
        if !stronger.is_empty() {
            self.0.push(stronger);
        }
    }

    /// For what tasks add again and again: the same file counts once, and small layers become one.
    pub fn absorb(&mut self, stronger: &Self) {
        for layer in &stronger.0 {
            self.0.retain(|own| !Arc::ptr_eq(own, layer));
            match self.0.last_mut() {
                Some(last) if layer.len() < WORTH_SHARING && last.len() < WORTH_SHARING => {
                    Arc::<Dict>::make_mut(last).extend(Map::clone(layer));
                }
                _ => self.0.push(layer.clone()),
            }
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
