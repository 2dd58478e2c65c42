//! Where writes go in a dry run, so that later reads see them.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use rackwright_core::value::Value;

/// Objects by URL, as they would be after the planned writes. `None` is an object that would be deleted.
#[derive(Clone, Default)]
pub struct Rehearsal(Arc<Mutex<IndexMap<String, Option<Value>>>>);

impl Rehearsal {
    pub fn put(&self, url: String, object: Option<Value>) {
        self.0.lock().insert(url, object);
    }

    pub fn get(&self, url: &str) -> Option<Option<Value>> {
        self.0.lock().get(url).cloned()
    }

    /// The real objects of a collection, with the planned ones laid over them.
    pub fn overlay(
        &self,
        real: Vec<Value>,
        url_of: impl Fn(&Value) -> String,
        belongs: impl Fn(&str, &Value) -> bool,
    ) -> Vec<Value> {
        let planned = self.0.lock();
        let untouched = real.into_iter().filter(|object| !planned.contains_key(&url_of(object)));
        let written = planned.iter().filter_map(|(url, object)| object.clone().filter(|object| belongs(url, object)));
        untouched.chain(written).collect()
    }

    /// A copy whose writes this one will not see.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())))
    }

    pub fn size(&self) -> usize {
        self.0.lock().len()
    }
}
