//! Findings as plays: orphans go first, then claims, then each resource's own role.
//!
//! The plays' text holds nothing from the site. They take all of it from one variable, which is data.

pub mod claims;
pub mod removal;

use indexmap::{IndexMap, IndexSet};
use rackwright_core::value::{Map, MapExt, Value, map};

use super::Report;
use super::finding::{Finding, Kind, Repair};
use super::job::Job;
use crate::COLLECTION;
use crate::owner::Owner;

const DATA: &str = "_repairs";
/// Each needs what those before it make. Removals go the other way.
const ROLES: [&str; 9] = [
    "external_ip_pool",
    "virtual_network",
    "subnet",
    "security_group",
    "external_ip",
    "cluster_infra",
    "external_access",
    "attach",
    "nat_gateway",
];
/// Seconds. A repair is of a cluster that is up, so nothing is worth the half hour that a new one gets.
const PATIENCE: u32 = 120;

#[derive(Default)]
pub struct Repairs {
    /// As `KIND:RESOURCE`, which selects the same findings again.
    pub selection: IndexSet<String>,
    /// Each has a host of its own, so that none sees what another has registered.
    pub plays: Vec<Map>,
    pub hosts: Vec<String>,
    data: Vec<Value>,
    job_namespace: Option<String>,
    /// As the audit was given it.
    namespace: Option<String>,
}

impl Repairs {
    pub fn of(report: &Report, deletes_orphans: bool, namespace: Option<&str>) -> Self {
        let chosen = |finding: &&Finding| finding.repair.is_some() && (deletes_orphans || finding.kind != Kind::Orphan);
        let mut repairs = Self {
            job_namespace: report.job_namespace.clone(),
            namespace: namespace.map(str::to_owned),
            ..Self::default()
        };
        let mut gone = IndexMap::new();
        let mut unclaimed = IndexSet::new();
        let mut jobs = IndexMap::new();
        for finding in report.findings.iter().filter(chosen) {
            repairs.selection.insert(finding.selector());
            match &finding.repair {
                Some(Repair::Removal(owner)) => drop(gone.insert(finding.resource.clone(), owner)),
                Some(Repair::Claim { .. }) => drop(unclaimed.insert(finding.resource.clone())),
                Some(Repair::Job(job)) => drop(jobs.insert((job.role, &finding.resource), &**job)),
                None => {}
            }
        }
        let mut jobs: Vec<&Job> = jobs.into_values().collect();
        jobs.sort_by_key(|job| ROLES.iter().position(|role| *role == job.role));
        if !gone.is_empty() {
            let owners: Vec<&Owner> = gone.values().copied().collect();
            repairs.add_module("Remove the orphans", "remove_orphans", gone.into_keys().collect(), &owners);
        }
        jobs.iter().rev().filter(|job| job.is_removal).for_each(|job| repairs.add_job(job));
        if !unclaimed.is_empty() {
            repairs.add_module("Claim the addresses in use", "claim_addresses", unclaimed.into_iter().collect(), &[]);
        }
        jobs.iter().filter(|job| !job.is_removal).for_each(|job| repairs.add_job(job));
        repairs
    }

    /// The variables that the plays refer to.
    pub fn variables(&self) -> Map {
        map! { DATA => self.data.clone() }
    }

    /// A template that gives `value`.
    fn refer_to(&mut self, value: impl Into<Value>) -> Value {
        self.data.push(value.into());
        format!("{{{{ {DATA}[{}] }}}}", self.data.len() - 1).into()
    }

    fn add_module(&mut self, title: &str, module: &str, resources: Value, owners: &[&Owner]) {
        let arguments = self.refer_to(map! { "resources" => resources, "namespace" => self.namespace.clone() });
        self.add_play(title.into(), map! { "name" => title, format!("{COLLECTION}.{module}") => arguments }, owners);
    }

    fn add_job(&mut self, job: &Job) {
        let mut variables = map! {
            "osac_job_vars" => self.refer_to(job.input()),
            "external_access_wait_timeout" => PATIENCE,
        };
        for (name, value) in &job.variables {
            variables.insert(name.clone(), self.refer_to(value));
        }
        let role = map! { "name" => format!("{COLLECTION}.{}", job.role) };
        let title = self.refer_to(format!("{} of {}", job.role, job.owner.described()));
        self.add_play(title, map! { "include_role" => role, "vars" => variables }, &[&job.owner]);
    }

    /// Under the leases of those of `owners` that are clusters.
    fn add_play(&mut self, title: Value, task: Map, owners: &[&Owner]) {
        let leases: Value = owners.iter().filter_map(|owner| self.lease_of(owner)).collect();
        let mut tasks = vec![task];
        if leases.truthy() {
            let leases = self.refer_to(leases);
            let module = format!("{COLLECTION}.lease");
            tasks.insert(0, map! { "name" => "Take the lease", &module => "{{ item }}", "loop" => &leases });
            let release = "{{ dict(item, state='absent') }}";
            tasks.push(map! { "name" => "Release the lease", &module => release, "loop" => leases });
        }
        let host = format!("repair-{}", self.plays.len() + 1);
        let mut play = map! { "name" => title, "hosts" => &host, "connection" => "local", "gather_facts" => false };
        play.set("tasks", tasks);
        self.plays.push(play);
        self.hosts.push(host);
    }

    fn lease_of(&self, owner: &Owner) -> Option<Map> {
        let namespace = self.job_namespace.as_ref().or(owner.namespace.as_ref()).or(self.namespace.as_ref())?;
        let name = format!("cluster-{}-lock", owner.name);
        (owner.kind == Owner::CLUSTER).then(|| map! { "namespace" => namespace, "name" => name })
    }
}
