//! NICo's objects and their life cycles, which move when the site reports.

use std::time::Instant;

use serde_json::{Value, json};
use uuid::Uuid;

use super::kind::Kind;
use super::refusal::{Refusal, Result, bad};
use crate::json::ValueExt;
use crate::site;

/// Times here are in simulated seconds.
const REPORT_EVERY: f64 = 180.0;
/// A report passes over an instance that was changed more recently.
const SETTLING: f64 = 185.0;
/// Everything has come to rest after this many.
const MOST_REPORTS: u32 = 4;

pub struct Store {
    pub(super) site: site::Nico,
    /// Oldest first.
    records: Vec<Record>,
    /// The names so far. Ids are made from them, so that the order of parallel requests does not matter.
    names: Vec<String>,
    /// How many more instances are to end in Error.
    failures_left: usize,
    now: f64,
    /// The real time at `now`.
    looked_at: Instant,
    /// While set, no instance disappears: a machine that is gone cannot register.
    pub machines_are_registering: bool,
}

struct Record {
    kind: Kind,
    object: Value,
    changed_at: f64,
}

fn id_from(text: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes())
}

pub fn with_status(object: Value, status: &str, message: &str) -> Value {
    let is_peering = object.get("vpc1Id").is_some();
    let history = if is_peering { Value::Null } else { json!([{"status": status, "message": message}]) };
    object.merged(&json!({"status": status, "statusHistory": history}))
}

/// A machine has one address, made from its instance's id.
fn with_mac_addresses(instance: Value) -> Value {
    let id = id_from(&instance["id"].text());
    let bytes: Vec<String> = id.as_bytes()[..5].iter().map(|byte| format!("{byte:02X}")).collect();
    let address = json!({"macAddress": format!("02:{}", bytes.join(":"))});
    let interfaces: Value = instance["interfaces"].items().iter().map(|own| own.clone().merged(&address)).collect();
    instance.merged(&json!({"interfaces": interfaces}))
}

/// Those of the site's file. An instance type needs no more than its entry in `machines`.
fn given_objects(site: &site::Nico, kind: Kind) -> Vec<Value> {
    let mut objects = site.objects.get(kind.route()).cloned().unwrap_or_default();
    if kind == Kind::InstanceType {
        for name in site.machines.keys() {
            if !objects.iter().any(|listed| listed["name"] == *name) {
                objects.push(json!({"id": id_from(name).to_string(), "name": name}));
            }
        }
    }
    objects
}

impl Store {
    pub(super) fn new(site: &site::Nico) -> std::result::Result<Self, String> {
        if let Some(route) = site.objects.keys().find(|route| Kind::ALL.iter().all(|kind| kind.route() != *route)) {
            return Err(format!("nico.objects has {route}, which is not simulated"));
        }
        let mut store = Self {
            site: site.clone(),
            records: Vec::new(),
            names: Vec::new(),
            failures_left: site.behaviour.failing_instances,
            now: 0.0,
            looked_at: Instant::now(),
            machines_are_registering: false,
        };
        for kind in Kind::ALL {
            for given in given_objects(site, kind) {
                store.add(kind, json!({"siteId": site.site_id, "status": "Ready"}).merged(&given));
            }
        }
        Ok(store)
    }

    pub fn state(&self) -> Value {
        let sorted = |kind: Kind| {
            let mut objects: Vec<Value> = self.all(kind).cloned().collect();
            objects.sort_by_cached_key(|object| object["name"].text());
            objects
        };
        Kind::ALL.into_iter().map(|kind| (kind.route(), sorted(kind))).collect()
    }

    /// Catches up with the real clock, and lets `seconds` more pass.
    pub fn advance(&mut self, seconds: f64) {
        let last_look = std::mem::replace(&mut self.looked_at, Instant::now());
        let until = self.now + seconds + last_look.elapsed().as_secs_f64() * self.site.clock_speed;
        let next_report = ((self.now / REPORT_EVERY).floor() + 1.0) * REPORT_EVERY;
        let reports = (0..MOST_REPORTS).map(|number| next_report + f64::from(number) * REPORT_EVERY);
        for at in reports.take_while(|at| *at <= until) {
            self.report(at);
        }
        self.now = until;
    }

    fn report(&mut self, at: f64) {
        self.records.retain(|record| match record.object["status"].as_str() {
            Some("Deleting") => false,
            Some("Terminating") => self.machines_are_registering,
            _ => true,
        });
        let has_settled = |record: &&mut Record| record.kind == Kind::Instance && record.changed_at + SETTLING <= at;
        for Record { object, .. } in self.records.iter_mut().filter(has_settled) {
            *object = match object["status"].as_str() {
                Some("Pending") => with_status(object.take(), "Provisioning", "The machine is booting"),
                Some("Provisioning") if self.failures_left > 0 => {
                    self.failures_left -= 1;
                    with_status(object.take(), "Error", "The machine failed its health check")
                }
                Some("Provisioning") => {
                    with_status(with_mac_addresses(object.take()), "Ready", "The instance is ready")
                }
                _ => continue,
            };
        }
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.records.iter().filter(move |record| record.kind == kind).map(|record| &record.object)
    }

    pub(super) fn get(&self, kind: Kind, id: &str) -> Result<&Value> {
        Uuid::parse_str(id).map_err(|_| bad(format!("Invalid {} ID", kind.label())))?;
        let missing = || Refusal::new(404, format!("Could not find {} with specified ID", kind.label()));
        self.all(kind).find(|object| object["id"] == id).ok_or_else(missing)
    }

    /// Another each time for one name, and the same in every run.
    pub(super) fn new_id(&mut self, kind: Kind, name: &str) -> String {
        let name = format!("{} {name}", kind.route());
        let earlier = self.names.iter().filter(|own| **own == name).count();
        let id = id_from(&format!("{name} {earlier}"));
        self.names.push(name);
        id.to_string()
    }

    pub(super) fn add(&mut self, kind: Kind, object: Value) {
        self.records.push(Record { kind, object, changed_at: self.now });
    }

    pub(super) fn replace(&mut self, id: &str, object: &Value) {
        for record in self.records.iter_mut().filter(|record| record.object["id"] == id) {
            record.object = object.clone();
            record.changed_at = self.now;
        }
    }

    /// The peering with this id, or those of the VPC with it. A peering goes at once, without a report.
    pub(super) fn remove_peerings(&mut self, id: &str) {
        let names_it = |peering: &Value| ["id", "vpc1Id", "vpc2Id"].iter().any(|key| peering[key] == id);
        self.records.retain(|record| record.kind != Kind::Peering || !names_it(&record.object));
    }
}
