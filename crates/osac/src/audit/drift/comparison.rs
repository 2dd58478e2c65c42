//! Gathers the ways in which one resource differs from what it asks for.

use std::net::IpAddr;

use rackwright_core::change::Change;
use rackwright_core::value::Value;

use crate::audit::finding::{Difference, Finding, Kind, Repair, trace_command};
use crate::audit::job::Job;
use crate::survey::{Fabric, Guests, Holdings, Hub, Resource, Survey};

pub struct Site<'a> {
    pub survey: &'a Survey,
    pub holdings: &'a Holdings<'a>,
    pub guests: &'a Guests,
}

pub struct Comparison<'a> {
    pub site: &'a Site<'a>,
    pub hub: &'a Hub,
    pub resource: &'a Resource,
    /// What repairs the differences that are noted from here on.
    pub job: Job,
    pub findings: Vec<Finding>,
}

impl<'a> Comparison<'a> {
    pub fn new(site: &'a Site<'a>, resource: &'a Resource, role: &'static str) -> Self {
        Self { site, hub: &site.survey.hub, resource, job: Job::of(role, resource), findings: Vec::new() }
    }

    /// `None` if Netris could not be read, which is a finding already, or if the site has none, which this notes.
    pub fn fabric(&mut self) -> Option<&'a Fabric> {
        if !self.site.survey.settings.has_netris {
            let what = format!("what {} has in Netris", self.resource.reference());
            self.site.survey.unread.limit(&what, "NETRIS_CONTROLLER_URL is not set".into());
        }
        self.site.survey.fabric.as_ref()
    }

    /// Objects that are not named by an id are named without their namespace, so only one namesake has any.
    pub fn has_its_name(&mut self) -> bool {
        if self.resource.task_input().truthy() {
            return true;
        }
        let owner = &self.resource.owner;
        let has_objects = |resource: &Resource| !self.site.holdings.of_resource(resource).is_empty();
        let namesakes = self.hub.named(owner.api_kind(), &owner.name);
        let first = namesakes.into_iter().find(|namesake| has_objects(namesake));
        let Some(first) = first.filter(|_| !has_objects(self.resource)) else { return true };
        self.needs_a_person(None, owner.refused_for(&first.owner).message);
        false
    }

    pub fn name_for(&self, resource: &Resource) -> String {
        self.site.holdings.name_for(resource)
    }

    pub fn missing(&mut self, object: &str, address: Option<IpAddr>) {
        self.repairable(address, format!("{object} is missing"));
    }

    /// Notes each field of two maps that differs.
    pub fn fields(&mut self, object: &str, address: Option<IpAddr>, is: impl Into<Value>, wanted: impl Into<Value>) {
        let Some(change) = Change::between("", "", "", is.into(), wanted.into()) else { return };
        let fields = change.hidden_fields();
        let shown = |value: &Value| match value {
            Value::Null => "unset".to_owned(),
            Value::Text(_) => value.to_string(),
            _ => value.to_json().to_string(),
        };
        let told = fields
            .iter()
            .map(|(path, is, wanted)| format!("{} is {}, not {}", path.join("."), shown(is), shown(wanted)));
        let finding = self.repairable(address, format!("{object}: {}", told.collect::<Vec<_>>().join("; ")));
        for (path, is, wanted) in fields {
            finding.fields.push(Difference { field: path.join("."), is: is.to_json(), wanted: wanted.to_json() });
        }
    }

    pub fn repairable(&mut self, address: Option<IpAddr>, detail: String) -> &mut Finding {
        let repair = (!self.resource.is_unmanaged()).then(|| Repair::Job(Box::new(self.job.clone())));
        let finding = self.note(address, detail, self.job.command());
        finding.repair = repair;
        finding
    }

    /// For what the job puts right, and that is more than a repair, or needs something done first.
    pub fn for_the_job(&mut self, address: Option<IpAddr>, detail: String) {
        self.note(address, detail, self.job.command());
    }

    /// For what no job puts right.
    pub fn needs_a_person(&mut self, address: Option<IpAddr>, detail: String) {
        self.note(address, detail, trace_command(&self.resource.reference()));
    }

    fn note(&mut self, address: Option<IpAddr>, detail: String, command: String) -> &mut Finding {
        let finding = Finding { address, ..Finding::about(Kind::Drift, &self.resource.owner, detail, command) };
        self.findings.push_mut(finding)
    }
}
