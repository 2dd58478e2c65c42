//! Following a selection of objects as it changes, with kube's watcher.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{BoxStream, TryReadyChunks};
use futures::{StreamExt, TryStreamExt};
use http::Method;
use kube::core::{DynamicResourceScope, ObjectMeta};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use rackwright_core::runtime;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Value, secret};
use serde::Deserialize;

use super::cluster::with_query;
use super::collection::{Collection, PAGE_SIZE};
use super::objects::Selector;
use crate::{Access, Result};

/// Events that have piled up count as one change.
const MOST_EVENTS_AT_ONCE: usize = 1000;

pub struct Watch<'a> {
    collection: &'a Collection,
    selector: &'a Selector,
    events: TryReadyChunks<BoxStream<'static, watcher::Result<Event<Watched>>>>,
    /// By `namespace/name`, which is the order of a list.
    objects: BTreeMap<String, Value>,
    /// Until the watcher has listed them all, `objects` is only a part of the selection.
    is_complete: bool,
}

pub enum News {
    /// The whole selection, as it is now.
    Objects(Vec<Value>),
    Silence,
    /// The watch has failed, or has expired.
    Broken,
}

impl<'a> Watch<'a> {
    /// Sends nothing before [`Self::next`]. It shows the server's objects, and knows nothing of a rehearsal.
    pub fn new(collection: &'a Collection, selector: &'a Selector) -> Self {
        let api = Api::all_with(collection.cluster.server.client.clone(), collection);
        let config = watcher::Config {
            label_selector: selector.label_text(),
            field_selector: selector.field_text(),
            page_size: Some(PAGE_SIZE),
            ..watcher::Config::default()
        };
        let events = watcher(api, config).boxed().try_ready_chunks(MOST_EVENTS_AT_ONCE);
        Self { collection, selector, events, objects: BTreeMap::new(), is_complete: false }
    }

    /// The first news is the watcher's own list. Each later one follows a change.
    pub fn next(&mut self, patience: Duration) -> Result<News> {
        if !self.is_complete {
            self.admit(("limit", PAGE_SIZE.to_string()))?;
        }
        let until = tokio::time::Instant::now() + patience;
        loop {
            let events = match runtime::wait(async { tokio::time::timeout_at(until, self.events.next()).await })? {
                Ok(Some(Ok(events))) => events,
                // The error is not shown, as it can quote an object.
                Ok(Some(Err(_)) | None) => return Ok(News::Broken),
                Err(_) => return Ok(News::Silence),
            };
            for event in events {
                self.take_in(event)?;
            }
            if self.is_complete {
                return Ok(News::Objects(self.objects.values().cloned().collect()));
            }
        }
    }

    fn take_in(&mut self, event: Event<Watched>) -> Result<()> {
        match event {
            Event::Init => {
                self.objects.clear();
                self.is_complete = false;
            }
            Event::InitDone => {
                self.is_complete = true;
                self.admit(("watch", "true".into()))?;
            }
            Event::InitApply(watched) | Event::Apply(watched) => {
                if let Some(item) = secret::mark_by_name("", &watched.whole).as_map() {
                    self.objects.insert(watched.key(), self.collection.whole_object(item));
                }
            }
            Event::Delete(watched) => {
                self.objects.remove(&watched.key());
            }
        }
        Ok(())
    }

    /// The watcher sends its list and its watch by itself, so the gate is told of each here.
    fn admit(&self, parameter: (&'static str, String)) -> Result<()> {
        let mut query = self.selector.query();
        query.push(parameter);
        let label = self.collection.cluster.label(&Method::GET, &with_query(&self.collection.path(), &query));
        self.collection.gate().admit(Access::Read, &label)
    }
}

/// An object of any kind, as the server sent it. kube's `DynamicObject` would rewrite its metadata.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Json")]
struct Watched {
    /// Only what it takes to tell objects apart, and to resume a watch.
    metadata: ObjectMeta,
    whole: Value,
}

impl Watched {
    fn key(&self) -> String {
        let namespace = self.metadata.namespace.as_deref().unwrap_or_default();
        let name = self.metadata.name.as_deref().unwrap_or_default();
        format!("{namespace}/{name}")
    }
}

impl From<Json> for Watched {
    fn from(object: Json) -> Self {
        let field = |key: &str| object["metadata"][key].as_str().map(str::to_owned);
        let metadata = ObjectMeta {
            namespace: field("namespace"),
            name: field("name"),
            resource_version: field("resourceVersion"),
            ..ObjectMeta::default()
        };
        Self { metadata, whole: object.into() }
    }
}

impl Resource for Watched {
    type DynamicType = Collection;
    type Scope = DynamicResourceScope;

    fn kind(collection: &Collection) -> Cow<'_, str> {
        collection.kind.name.as_str().into()
    }

    fn group(collection: &Collection) -> Cow<'_, str> {
        collection.kind.group().into()
    }

    fn version(collection: &Collection) -> Cow<'_, str> {
        collection.kind.version().into()
    }

    fn plural(collection: &Collection) -> Cow<'_, str> {
        collection.kind.plural.as_str().into()
    }

    /// A collection knows its own namespace.
    fn url_path(collection: &Collection, _namespace: Option<&str>) -> String {
        collection.path()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
