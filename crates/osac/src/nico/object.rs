//! One NICo object as a resource.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::nico::{Created, Kind, Nico, is_leaving, status_of};
use rackwright_core::value::{Map, Value, map, merge_patch, yaml};

/// Fields that the server takes and never gives back. The first three ask for something to be done.
const WRITE_ONLY: [&str; 6] = [
    "triggerReboot",
    "rebootWithCustomIpxe",
    "applyUpdatesOnReboot",
    "allowUnhealthyMachine",
    "machineHealthIssue",
    "isRepairTenant",
];
const TOGETHER: [&str; 2] = ["interfaces", "secondaryVpcIds"];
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
    has_acted: RefCell<bool>,
}

enum Step {
    Create(Value),
    Update(Value, Value),
    Delete(Value),
}

impl Wanted {
    /// The object as it is afterwards.
    pub fn converge(&self, call: &ModuleCall<'_>, nico: &Nico) -> Result<Option<Value>> {
        let object = Object { nico, wanted: self, duplicate: RefCell::default(), has_acted: RefCell::default() };
        let what = format!("the {} {}", self.kind.label(), self.name());
        let until = |what: &str, is_done: &dyn Fn(Option<&Value>) -> Result<bool>| {
            let timeout = self.wait.unwrap_or_default();
            let outcome = call.waiter().poll(timeout, POLL_SECONDS, || {
                let now = object.observe()?;
                Ok(if is_done(now.as_ref())? {
                    Ok(now)
                } else {
                    Err(format!("it is {}", now.as_ref().map(status_of).unwrap_or_default()))
                })
            })?;
            call.waiter().waited(what, timeout, outcome)
        };
        // An object keeps its name until it is gone.
        if self.state == Presence::Present && object.observe()?.as_ref().is_some_and(is_leaving) {
            until(&format!("the deletion of {what} to end"), &|now| Ok(!now.is_some_and(is_leaving)))?;
        }
        let now = converge(call, &object)?;
        let settled = match (self.state, &now) {
            _ if self.wait.is_none() => None,
            (Presence::Absent, Some(_)) => until(&format!("{what} to be gone"), &|now| Ok(now.is_none()))?,
            (Presence::Present, Some(now)) if !is_ready(now, &what)? => {
                until(&format!("{what} to be Ready"), &|now| {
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

    fn name(&self) -> String {
        match (self.fields.get("name"), &self.id) {
            (Some(name), _) | (None, Some(name)) => name.to_string(),
            (None, None) => format!("{} and {}", self.field("vpc1Id"), self.field("vpc2Id")),
        }
    }
}

pub fn is_ready(object: &Value, what: &str) -> Result<bool> {
    if is_leaving(object) || object["status"].as_str() == Some("Error") {
        return Err(format!("{what} is {}", status_of(object)).into());
    }
    Ok(object["status"].as_str() == Some("Ready"))
}

impl Resource for Object<'_> {
    type State = Option<Value>;
    type Step = Step;

    fn observe(&self) -> Result<Option<Value>> {
        let Wanted { kind, fields, .. } = self.wanted;
        if let Some(id) = self.duplicate.borrow().as_ref().or(self.wanted.id.as_ref()) {
            let found = self.nico.get(*kind, id)?;
            if found.is_some() || self.wanted.id.is_some() {
                return Ok(found);
            }
        }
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
            return Err(format!(
                "{} objects are the {} {}: give its `id`",
                found.len(),
                kind.label(),
                self.wanted.name()
            )
            .into());
        }
        Ok(found.pop())
    }

    fn diff(&self, now: &Option<Value>) -> Result<Vec<(Change, Step)>> {
        let Wanted { kind, state, fields, .. } = self.wanted;
        let name = match (now.as_ref().and_then(|now| now["name"].as_str()), kind) {
            (Some(name), _) => name.to_owned(),
            (None, Kind::Peering) => {
                fields.get("vpc2Id").map_or_else(|| self.wanted.name(), |peer| format!("with {peer}"))
            }
            (None, _) => self.wanted.name(),
        };
        let only = |keep: &dyn Fn(&str, &Value) -> bool| -> Map {
            fields
                .iter()
                .filter(|(key, value)| keep(&key.to_string(), value))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        };
        if let Some(owner) = now
            .as_ref()
            .and_then(|now| now["labels"].get("cluster"))
            .filter(|owner| self.wanted.field("labels").get("cluster").is_some_and(|own| own != *owner))
        {
            return Err(format!("the {} {name} belongs to the cluster {owner}", kind.label()).into());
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
                let is_taken = |key: &str| {
                    (!WRITE_ONLY.contains(&key) || key == "allowUnhealthyMachine")
                        && (key, *kind) != ("siteId", Kind::Prefix)
                };
                let mut body = only(&|key, _| is_taken(key));
                body.extend(self.wanted.id.clone().map(|id| ("id".into(), id)));
                (Value::Null, shown(&body.clone().into()), Step::Create(body.into()))
            }
            (Presence::Present, Some(now)) => {
                let mut differing = only(&|key, wanted| match now.get(key).filter(|_| *kind != Kind::Peering) {
                    _ if WRITE_ONLY[..3].contains(&key) => wanted.truthy() && !*self.has_acted.borrow(),
                    Some(has) => !field_agrees(key, wanted, has) && (wanted.truthy() || has.truthy()),
                    None => false,
                });
                if let Some((key, wanted)) = differing.iter().find(|(key, _)| !can_change(*kind, &key.to_string())) {
                    let has = &now[&key.to_string()];
                    return Err(format!("the {} {name} has the {key} {has}, not {wanted}, and that cannot be changed. It may be another owner's", kind.label()).into());
                }
                // The server replaces the labels whole, and takes these two only together.
                differing.entry("labels".into()).and_modify(|labels| *labels = merge_patch(&now["labels"], labels));
                if TOGETHER.iter().any(|key| differing.contains_key(*key)) {
                    differing.extend(only(&|key, _| TOGETHER.contains(&key)));
                }
                let before: Map = differing.keys().map(|key| (key.clone(), now[&key.to_string()].clone())).collect();
                (shown(&before.into()), shown(&differing.clone().into()), Step::Update(now.clone(), differing.into()))
            }
        };
        Ok(Change::between(kind.label(), &name, self.nico.url(), before, after)
            .map(|change| (change, step))
            .into_iter()
            .collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        let kind = self.wanted.kind;
        match step {
            Step::Create(body) => {
                if let Created::Duplicate(id) = self.nico.create(permit, kind, &self.wanted.name(), body)? {
                    self.duplicate.replace(Some(id.into()));
                    return Err(Failure::conflict(format!(
                        "the {} {} exists already",
                        kind.label(),
                        self.wanted.name()
                    )));
                }
            }
            Step::Update(object, changes) => {
                // The server refuses a reboot beside other changes.
                let all = changes.as_map().cloned().unwrap_or_default().into_iter();
                let (reboot, fields): (Map, Map) =
                    all.partition(|(key, _)| WRITE_ONLY[..3].contains(&&*key.to_string()));
                if !fields.is_empty() {
                    self.nico.update(permit, kind, object, &fields.into())?;
                }
                if !reboot.is_empty() {
                    // No read tells whether it happened, so any failure is final.
                    self.nico.update(permit, kind, object, &reboot.into()).map_err(|error| error.message)?;
                }
            }
            Step::Delete(id) => {
                let options: Map = WRITE_ONLY[4..]
                    .iter()
                    .filter_map(|key| Some(((*key).into(), self.wanted.fields.get(*key)?.clone())))
                    .collect();
                self.nico.delete(permit, kind, id, Some(Value::from(options)).filter(Value::truthy).as_ref())?;
            }
        }
        self.has_acted.replace(true);
        Ok(())
    }
}

fn can_change(kind: Kind, key: &str) -> bool {
    match kind {
        Kind::Vpc => {
            ["name", "description", "labels", "networkSecurityGroupId", "nvLinkLogicalPartitionId"].contains(&key)
        }
        Kind::Instance => !["tenantId", "vpcId", "instanceTypeId", "machineId"].contains(&key),
        _ => key == "name",
    }
}

fn field_agrees(key: &str, wanted: &Value, has: &Value) -> bool {
    // The server writes cloud-init's YAML anew, and may add a block of its own.
    let parsed = |text: &Value| {
        let mut config = yaml::parse_data(text.as_str()?).ok()?.pop()?.as_map()?.clone();
        config.shift_remove("phone_home");
        Some(Value::from(config))
    };
    let as_set = |ids: &Value| ids.listed().iter().map(Value::to_string).collect::<BTreeSet<_>>();
    match key {
        "userData" => wanted == has || parsed(wanted).is_some_and(|wanted| Some(wanted) == parsed(has)),
        "secondaryVpcIds" => as_set(wanted) == as_set(has),
        _ => agrees(wanted, has),
    }
}

/// Lists compare by position, without what is being deleted, and maps on the keys that are wanted.
fn agrees(wanted: &Value, has: &Value) -> bool {
    match (wanted, has) {
        (Value::List(wanted), Value::List(has)) => {
            let has: Vec<_> = has.iter().filter(|item| !is_leaving(item)).collect();
            wanted.len() == has.len() && wanted.iter().zip(has).all(|(wanted, has)| agrees(wanted, has))
        }
        (Value::Map(wanted), Value::Map(_)) => wanted.iter().all(|(key, wanted)| {
            // These are read under another name than they are written.
            let read = match key.to_string().as_str() {
                "ipAddress" => &has["requestedIpAddress"],
                "nvLinkLogicalPartitionId" => &has["nvLinklogicalPartitionId"],
                "dpuExtensionServiceId" => &has["dpuExtensionService"]["id"],
                _ => &Value::Null,
            };
            agrees(wanted, read) || agrees(wanted, &has[&key.to_string()])
        }),
        _ => wanted == has,
    }
}

pub fn summary(object: &Value) -> Value {
    map! { "id" => &object["id"], "labels" => &object["labels"] }.into()
}

/// Boot scripts and user data carry tokens.
pub fn shown(body: &Value) -> Value {
    let fields = body.as_map().into_iter().flatten().map(|(key, value)| match key.as_str() {
        Some("ipxeScript" | "userData") => (key.clone(), rackwright_core::value::secret::mark(value)),
        _ => (key.clone(), value.clone()),
    });
    fields.collect::<Map>().into()
}
