//! Reading and writing NICo's objects.

use http::Method;
use rackwright_core::value::{Value, map, merge_patch};

use super::api::Api;
use super::connection::{Connection, segment};
use super::objects::Kind;
use super::pages::{Page, whole_list};
use crate::{Error, Gate, Permit, Rehearsal, Result, cache};

/// What became of a create.
pub enum Created {
    New,
    /// The name is taken, by the object with this id.
    Duplicate(String),
}

pub struct Nico {
    connection: Connection,
    rehearsal: Option<Rehearsal>,
}

impl Nico {
    pub fn connect(api: &Api, gate: &Gate, rehearsal: Option<Rehearsal>) -> Result<Self> {
        Ok(Self { connection: Connection::new(api, gate)?, rehearsal })
    }

    pub fn url(&self) -> &str {
        &self.connection.base
    }

    /// The whole list, or an error. A filter on a field that objects have is also applied here, as a proxy may not
    /// pass it on.
    pub fn list(&self, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
        // Nothing that exists can belong to what is only planned.
        let is_of_planned = filters.iter().any(|(_, wanted)| wanted.waits_on().is_some());
        let mut objects = if is_of_planned { Vec::new() } else { whole_list(&self.connection, kind, filters)? };
        if let Some(rehearsal) = &self.rehearsal {
            let key_of = |object: &Value| self.key(kind, &object["id"]);
            objects = rehearsal.overlay(objects, key_of, |key, object| key == key_of(object));
        }
        objects.retain(|object| filters.iter().all(|(key, wanted)| object.get(key).is_none_or(|own| own == wanted)));
        Ok(objects)
    }

    pub fn get(&self, kind: Kind, id: &Value) -> Result<Option<Value>> {
        if let Some(planned) = self.rehearsal.as_ref().and_then(|rehearsal| rehearsal.get(&self.key(kind, id))) {
            return Ok(planned);
        }
        let reply = self.connection.send(Method::GET, &path_of(kind, id)?, None)?;
        if reply.status == 404 {
            self.check_path_prefix()?;
            return Ok(None);
        }
        reply.success()?.json().map(Some)
    }

    /// A wrong prefix gives 404 as a missing object does, and only a list tells the two apart. Once a run is enough.
    fn check_path_prefix(&self) -> Result<()> {
        cache::client(self.url(), || Page::first(&self.connection, Kind::Vpc).map(drop))?;
        Ok(())
    }

    /// Null where this token or path prefix cannot see IP blocks, which making a prefix does not need.
    pub fn ip_block(&self, id: &str) -> Result<Value> {
        let reply = self.connection.send(Method::GET, &format!("ipblock/{}", segment(id)), None)?;
        if reply.status.is_client_error() { Ok(Value::Null) } else { reply.success()?.json() }
    }

    pub fn create(&self, _: &Permit, kind: Kind, name: &str, body: &Value) -> Result<Created> {
        if let Some(rehearsal) = &self.rehearsal {
            let id = Value::unknown(format!("the id of the {} {name}", kind.label()));
            let planned = merge_patch(body, &map! { "id" => &id, "status" => "Ready" }.into());
            rehearsal.put(self.key(kind, &id), Some(planned));
            return Ok(Created::New);
        }
        let reply = self.connection.send(Method::POST, kind.route(), Some(body))?;
        if reply.status == 409
            && let Ok(refusal) = reply.json()
            && let Some(id) = refusal["data"]["id"].as_str()
        {
            return Ok(Created::Duplicate(id.to_owned()));
        }
        reply.success()?;
        Ok(Created::New)
    }

    pub fn update(&self, _: &Permit, kind: Kind, object: &Value, changes: &Value) -> Result<()> {
        if let Some(rehearsal) = &self.rehearsal {
            rehearsal.put(self.key(kind, &object["id"]), Some(merge_patch(object, changes)));
            return Ok(());
        }
        let reply = self.connection.send(Method::PATCH, &path_of(kind, &object["id"])?, Some(changes))?;
        // Here a 409 is no race: the name is taken, or the object is missing on its site.
        if reply.status == 409 {
            return Err(Error::permanent(reply.error()));
        }
        reply.success().map(drop)
    }

    /// The reply is a 202 in plain text, or a 204, so only its status counts.
    pub fn delete(&self, _: &Permit, kind: Kind, id: &Value, body: Option<&Value>) -> Result<()> {
        if let Some(rehearsal) = &self.rehearsal {
            rehearsal.put(self.key(kind, id), None);
            return Ok(());
        }
        self.connection.send(Method::DELETE, &path_of(kind, id)?, body)?.success().map(drop)
    }

    /// What a rehearsal keeps an object under. An id that is not known yet goes by what it waits on.
    fn key(&self, kind: Kind, id: &Value) -> String {
        let id = id.waits_on().map_or_else(|| id.to_string(), str::to_owned);
        format!("{}/{}#{id}", self.url(), kind.route())
    }
}

fn path_of(kind: Kind, id: &Value) -> Result<String> {
    let id = id
        .as_str()
        .map(str::trim)
        .filter(|id| !id.is_empty())
        .ok_or_else(|| Error::permanent(format!("{id:?} is not the id of a {}", kind.label())))?;
    Ok(format!("{}/{}", kind.route(), segment(id)))
}
