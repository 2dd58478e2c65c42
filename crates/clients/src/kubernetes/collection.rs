//! The objects of one kind: their names, and reading them.

use http::Method;
use rackwright_core::value::{Map, MapExt, Value, secret};

use super::cluster::Cluster;
use super::kind::{Kind, segment};
use super::objects::Selector;
use crate::{Access, Error, Fault, Gate, Result};

pub const PAGE_SIZE: u32 = 500;

/// The objects of one kind, in one namespace or in all.
#[derive(Clone)]
pub struct Collection {
    pub(super) cluster: Cluster,
    pub kind: Kind,
    pub namespace: Option<String>,
}

impl Collection {
    pub(super) fn new(cluster: &Cluster, kind: Kind, namespace: Option<&str>) -> Self {
        let namespace = namespace.filter(|namespace| kind.namespaced && !namespace.is_empty()).map(str::to_owned);
        Self { cluster: cluster.clone(), kind, namespace }
    }

    pub fn gate(&self) -> &Gate {
        &self.cluster.gate
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn server_url(&self) -> &str {
        self.cluster.url()
    }

    /// `demo/kube-apiserver`.
    pub fn qualified(&self, name: &str) -> String {
        self.namespace.as_ref().map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
    }

    /// `Service demo/kube-apiserver`.
    pub fn describe(&self, name: &str) -> String {
        format!("{} {}", self.kind.name, self.qualified(name))
    }

    /// The same kind, in the namespace that `object` is in.
    pub fn around(&self, object: &Value) -> Self {
        Self::new(&self.cluster, self.kind.clone(), object["metadata"]["namespace"].as_str())
    }

    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        match self.planned(name) {
            Some(planned) => Ok(planned),
            None => self.cluster.read(&self.path_of(name)?),
        }
    }

    pub fn list(&self, selector: &Selector) -> Result<Vec<Value>> {
        let real = self.list_real(selector)?;
        let Some(rehearsal) = &self.cluster.rehearsal else { return Ok(real) };
        let is_in_scope = |object: &Value| {
            self.namespace.as_deref().is_none_or(|own| object["metadata"]["namespace"].as_str() == Some(own))
        };
        let belongs =
            |key: &str, object: &Value| key == self.key_of(object) && is_in_scope(object) && selector.matches(object);
        Ok(rehearsal.overlay(real, |object| self.key_of(object), belongs))
    }

    fn list_real(&self, selector: &Selector) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        let mut next_page: Option<String> = None;
        let mut has_restarted = false;
        loop {
            let is_first_page = next_page.is_none();
            let mut query = selector.query();
            query.push(("limit", PAGE_SIZE.to_string()));
            if let Some(token) = next_page.take() {
                query.push(("continue", token));
            }
            let page = match self.cluster.request(Access::Read, Method::GET, &self.path(), &query, None) {
                // A kind that a dry run only plans has no list yet. One that goes between two pages is an error.
                Err(error) if error.fault == Fault::Status(404) && is_first_page => return Ok(Vec::new()),
                // The token of the next page has expired, so the list starts again.
                Err(error) if error.fault == Fault::Status(410) && !is_first_page && !has_restarted => {
                    objects.clear();
                    has_restarted = true;
                    continue;
                }
                read => read?,
            };
            let Some(items) = page.get("items") else {
                let label = self.cluster.label(&Method::GET, &self.path());
                return Err(Error::permanent(format!("{label}: the reply is not a list")));
            };
            objects.extend(items.listed().iter().filter_map(Value::as_map).map(|item| self.whole_object(item)));
            let token = &page["metadata"]["continue"];
            if !token.truthy() {
                return Ok(objects);
            }
            next_page = Some(token.to_string());
        }
    }

    /// A list's items of built-in kinds come without their kind, so only now can a Secret be told as one.
    pub(super) fn whole_object(&self, item: &Map) -> Value {
        let mut object = item.clone();
        object.set("apiVersion", &self.kind.api_version);
        object.set("kind", &self.kind.name);
        if self.kind.name == "Secret" { secret::mark_by_name("", &object.into()) } else { object.into() }
    }

    pub(super) fn path(&self) -> String {
        self.kind.path_in(self.namespace.as_deref())
    }

    pub(super) fn path_of(&self, name: &str) -> Result<String> {
        let kind = &self.kind;
        if ["", ".", ".."].contains(&name) {
            return Err(Error::permanent(format!("{name:?} is not a name for a {}", kind.name)));
        }
        if kind.namespaced && self.namespace.is_none() {
            return Err(Error::permanent(format!("Namespace is required for {}.{}", kind.api_version, kind.name)));
        }
        Ok(format!("{}/{}", self.path(), segment(name)))
    }

    /// What the rehearsal has made of the object, if it has touched it. `Some(None)` is a planned deletion.
    pub(super) fn planned(&self, name: &str) -> Option<Option<Value>> {
        self.cluster.rehearsal.as_ref()?.get(&self.key(self.namespace.as_deref(), name))
    }

    /// Outside a rehearsal this does nothing.
    pub(super) fn note_planned(&self, name: &str, object: Option<Value>) {
        if let Some(rehearsal) = &self.cluster.rehearsal {
            rehearsal.put(self.key(self.namespace.as_deref(), name), object);
        }
    }

    /// What a rehearsal keeps an object under. The version is left out: all versions show the same object.
    fn key(&self, namespace: Option<&str>, name: &str) -> String {
        let namespace = namespace.unwrap_or_default();
        format!("{}/{}/{}/{namespace}/{name}", self.cluster.url(), self.kind.group(), self.kind.name)
    }

    fn key_of(&self, object: &Value) -> String {
        self.key(object["metadata"]["namespace"].as_str(), &object["metadata"]["name"].to_string())
    }
}
