//! One NICo object as a resource.

mod fields;

use std::cell::{Cell, RefCell};

use fields::{DELETION_OPTIONS, REBOOT_REQUESTS, TOGETHER, can_change, field_agrees, is_taken_on_creation};
pub use fields::{shown, summary};
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::nico::{Created, Kind, Nico, is_leaving, status_of};
use rackwright_core::value::{Map, MapExt, Value, merge_patch};

pub const POLL_SECONDS: f64 = 5.0;

pub struct Wanted {
    pub kind: Kind,
    pub state: Presence,
    pub id: Option<Value>,
    /// In the API's spelling. Without an `id`, its name and place find the object.
    pub fields: Map,
    /// Seconds to wait for the object to be Ready, or gone.
    pub wait: Option<f64>,
}

struct Object<'a> {
    nico: &'a Nico,
    wanted: &'a Wanted,
    /// The object that a refused create has pointed at.
    duplicate: RefCell<Option<Value>>,
    has_acted: Cell<bool>,
}

enum Step {
    Create(Value),
    Update { object: Value, changes: Map },
    Delete(Value),
}

impl Wanted {
    /// The object as it is afterwards.
    pub fn converge(&self, call: &ModuleCall<'_>, nico: &Nico) -> Result<Option<Value>> {
        let object = Object { nico, wanted: self, duplicate: RefCell::default(), has_acted: Cell::default() };
        let what = format!("the {} {}", self.kind.label(), self.name());
        // An object keeps its name until it is gone.
        if self.state == Presence::Present && object.observe()?.as_ref().is_some_and(is_leaving) {
            object.wait(call, &format!("the deletion of {what} to end"), |now| Ok(!now.is_some_and(is_leaving)))?;
        }
        let now = converge(call, &object)?;
        let settled = match (self.state, &now) {
            _ if self.wait.is_none() => None,
            (Presence::Absent, Some(_)) => object.wait(call, &format!("{what} to be gone"), |now| Ok(now.is_none()))?,
            (Presence::Present, Some(now)) if !is_ready(now, &what)? => {
                object.wait(call, &format!("{what} to be Ready"), |now| {
                    is_ready(now.ok_or_else(|| format!("{what} has disappeared"))?, &what)
                })?
            }
            _ => None,
        };
        Ok(settled.unwrap_or(now))
    }

    fn field(&self, key: &str) -> Value {
        self.fields.get(key).into()
    }

    fn fields_where(&self, keep: impl Fn(&str, &Value) -> bool) -> Map {
        let mut kept = self.fields.clone();
        kept.retain(|key, value| keep(&key.to_string(), value));
        kept
    }

    fn creation_body(&self) -> Value {
        let mut body = self.fields_where(|key, _| is_taken_on_creation(self.kind, key));
        if let Some(id) = &self.id {
            body.set("id", id);
        }
        body.into()
    }

    fn deletion_options(&self) -> Option<Value> {
        let mut options = Map::new();
        for key in DELETION_OPTIONS {
            if let Some(value) = self.fields.get(key) {
                options.set(key, value);
            }
        }
        (!options.is_empty()).then(|| options.into())
    }

    fn name(&self) -> String {
        match (self.fields.get("name"), &self.id) {
            (Some(name), _) | (None, Some(name)) => name.to_string(),
            (None, None) => format!("{} and {}", self.field("vpc1Id"), self.field("vpc2Id")),
        }
    }
}

/// An object that has failed or is leaving never will be, which is an error.
pub fn is_ready(object: &Value, what: &str) -> Result<bool> {
    if is_leaving(object) || object["status"].as_str() == Some("Error") {
        return Err(format!("{what} is {}", status_of(object)).into());
    }
    Ok(object["status"].as_str() == Some("Ready"))
}

impl Object<'_> {
    /// Gives the state that passed `is_done`, or `None` if a dry run leaves the wait to the run.
    fn wait(
        &self,
        call: &ModuleCall<'_>,
        what: &str,
        is_done: impl Fn(Option<&Value>) -> Result<bool>,
    ) -> Result<Option<Option<Value>>> {
        let timeout = self.wanted.wait.unwrap_or_default();
        let outcome = call.waiter().poll(timeout, POLL_SECONDS, || {
            let now = self.observe()?;
            if is_done(now.as_ref())? {
                return Ok(Ok(now));
            }
            Ok(Err(format!("it is {}", now.as_ref().map(status_of).unwrap_or_default())))
        })?;
        call.waiter().waited(what, timeout, outcome)
    }

    /// Finds it by its name, or a peering by its two ends.
    fn search(&self) -> Result<Option<Value>> {
        let Wanted { kind, fields, .. } = self.wanted;
        let scope: &[&str] = match kind {
            Kind::Prefix => &["siteId", "vpcId"],
            Kind::Instance => &["name"],
            _ => &["siteId"],
        };
        let filters: Vec<_> = scope.iter().filter_map(|key| Some((*key, fields.get(*key)?.clone()))).collect();
        let ends = [self.wanted.field("vpc1Id"), self.wanted.field("vpc2Id")];
        let mut found = self.nico.list(*kind, &filters)?;
        match fields.get("name") {
            Some(name) => found.retain(|object| object["name"] == *name),
            None if ends.iter().all(|end| !end.is_null()) => {
                found.retain(|object| ends.contains(&object["vpc1Id"]) && ends.contains(&object["vpc2Id"]))
            }
            None => return Err(format!("give the `id` of the {}, or what names it", kind.label()).into()),
        }
        if found.len() > 1 {
            let name = self.wanted.name();
            return Err(format!("{} objects are the {} {name}: give its `id`", found.len(), kind.label()).into());
        }
        Ok(found.pop())
    }

    fn shown_name(&self, now: Option<&Value>) -> String {
        if let Some(name) = now.and_then(|now| now["name"].as_str()) {
            return name.to_owned();
        }
        match self.wanted.fields.get("vpc2Id") {
            Some(peer) if self.wanted.kind == Kind::Peering => format!("with {peer}"),
            _ => self.wanted.name(),
        }
    }

    fn check_owner(&self, now: &Value, name: &str) -> Result<()> {
        if let Some(owner) = now["labels"].get("cluster")
            && self.wanted.field("labels").get("cluster").is_some_and(|own| own != owner)
        {
            return Err(format!("the {} {name} belongs to the cluster {owner}", self.wanted.kind.label()).into());
        }
        Ok(())
    }

    fn differs(&self, now: &Value, key: &str, wanted: &Value) -> bool {
        if REBOOT_REQUESTS.contains(&key) {
            return wanted.truthy() && !self.has_acted.get();
        }
        // A peering's ends may be either way round, and it has nothing else to change.
        if self.wanted.kind == Kind::Peering {
            return false;
        }
        now.get(key).is_some_and(|has| !field_agrees(key, wanted, has) && (wanted.truthy() || has.truthy()))
    }

    /// The body of the update. Empty if nothing differs.
    fn changes(&self, now: &Value, name: &str) -> Result<Map> {
        let kind = self.wanted.kind;
        let mut changes = self.wanted.fields_where(|key, wanted| self.differs(now, key, wanted));
        if let Some((key, wanted)) = changes.iter().find(|(key, _)| !can_change(kind, &key.to_string())) {
            let has = &now[&key.to_string()];
            let message = format!(
                "the {} {name} has the {key} {has}, not {wanted}, and that cannot be changed. \
                 It may be another owner's",
                kind.label()
            );
            return Err(message.into());
        }
        // The server replaces the labels whole.
        if let Some(labels) = changes.get_mut("labels") {
            *labels = merge_patch(&now["labels"], labels);
        }
        if TOGETHER.iter().any(|key| changes.contains_key(*key)) {
            changes.extend(self.wanted.fields_where(|key, _| TOGETHER.contains(&key)));
        }
        Ok(changes)
    }

    fn create(&self, permit: &Permit, body: &Value) -> Result<()> {
        let kind = self.wanted.kind;
        let name = self.wanted.name();
        if let Created::Duplicate(id) = self.nico.create(permit, kind, &name, body)? {
            self.duplicate.replace(Some(id.into()));
            return Err(Failure::conflict(format!("the {} {name} exists already", kind.label())));
        }
        Ok(())
    }

    fn update(&self, permit: &Permit, object: &Value, changes: &Map) -> Result<()> {
        let kind = self.wanted.kind;
        // The server refuses a reboot beside other changes.
        let (reboot, fields): (Map, Map) =
            changes.clone().into_iter().partition(|(key, _)| REBOOT_REQUESTS.contains(&key.to_string().as_str()));
        if !fields.is_empty() {
            self.nico.update(permit, kind, object, &fields.into())?;
        }
        if !reboot.is_empty() {
            // No read tells whether it happened, so any failure is final.
            self.nico.update(permit, kind, object, &reboot.into()).map_err(|error| error.message)?;
        }
        Ok(())
    }
}

impl Resource for Object<'_> {
    type State = Option<Value>;
    type Step = Step;

    fn observe(&self) -> Result<Option<Value>> {
        if let Some(id) = self.duplicate.borrow().as_ref().or(self.wanted.id.as_ref()) {
            let found = self.nico.get(self.wanted.kind, id)?;
            if found.is_some() || self.wanted.id.is_some() {
                return Ok(found);
            }
        }
        self.search()
    }

    fn diff(&self, now: &Option<Value>) -> Result<Vec<(Change, Step)>> {
        let Wanted { kind, state, .. } = self.wanted;
        let name = self.shown_name(now.as_ref());
        if let Some(now) = now {
            self.check_owner(now, &name)?;
        }
        let (before, after, step) = match (state, now) {
            (Presence::Absent, Some(now)) if !is_leaving(now) => {
                (summary(now), Value::Null, Step::Delete(now["id"].clone()))
            }
            (Presence::Absent, _) => return Ok(Vec::new()),
            (Presence::Present, None) if self.wanted.id.is_some() && *kind != Kind::Vpc => {
                return Err(format!("there is no {} {name}", kind.label()).into());
            }
            (Presence::Present, None) => {
                let body = self.wanted.creation_body();
                (Value::Null, shown(&body), Step::Create(body))
            }
            (Presence::Present, Some(now)) => {
                let changes = self.changes(now, &name)?;
                let before: Map = changes.keys().map(|key| (key.clone(), now[&key.to_string()].clone())).collect();
                (shown(&before.into()), shown(&changes.clone().into()), Step::Update { object: now.clone(), changes })
            }
        };
        let change = Change::between(kind.label(), &name, self.nico.url(), before, after);
        Ok(change.map(|change| (change, step)).into_iter().collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        match step {
            Step::Create(body) => self.create(permit, body)?,
            Step::Update { object, changes } => self.update(permit, object, changes)?,
            Step::Delete(id) => {
                self.nico.delete(permit, self.wanted.kind, id, self.wanted.deletion_options().as_ref())?
            }
        }
        self.has_acted.set(true);
        Ok(())
    }
}
