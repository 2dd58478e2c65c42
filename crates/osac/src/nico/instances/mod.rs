//! A cluster's instances, and the Agents that they boot into.

mod batch;
mod boot_script;
mod matching;
mod names;
mod shrinking;

use batch::Batch;
use boot_script::BootScript;
use matching::{INSTANCE_LABEL, agent_of, has_mac_address};
use names::{Naming, host_name};
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::{Presence, converge};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Collection, Selector, Waited};
use rackwright_clients::nico::status_of;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, MapExt, Value, json, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::{POLL_SECONDS, is_ready};
use super::record::Record;
use crate::hub::agents::{self, AGENT_API, CLASS_LABEL};
use crate::hub::{NodeRequest, ORDER_LABEL};

/// Gives a cluster exactly the requested instances, made side by side, and labels and approves their Agents. An
/// instance in error is replaced, unless it is a node. A surplus one is deleted once HyperShift has let go of its
/// Agent.
#[derive(Deserialize, JsonSchema)]
pub struct Instances {
    node_requests: Vec<NodeRequest>,
    #[serde(default)]
    vpc_id: Value,
    #[serde(default)]
    prefix_id: Value,
    name_prefix: String,
    /// Empty: none.
    operating_system_id: String,
    /// Empty: none.
    ssh_key_group_id: String,
    /// Of the InfraEnv and the Agents.
    agent_namespace: String,
    infraenv: String,
    /// For the boot script to use. Empty: what DHCP gives.
    dns_server: String,
    /// For fetching the boot script.
    validate_script_certs: bool,
    /// Seconds, for each wait.
    timeout: f64,
}

struct Fleet<'a> {
    call: &'a ModuleCall<'a>,
    record: Record<'a>,
    wanted: Instances,
}

pub fn nico_cluster_instances(call: &ModuleCall<'_>) -> Result<Map> {
    let mut fleet = Fleet { call, record: Record::open(call)?, wanted: call.parse()? };
    if fleet.record.of.state == Presence::Absent {
        fleet.wanted.node_requests.clear();
    }
    let types = fleet.record.instance_types(&fleet.wanted.node_requests)?;
    fleet.shrink()?;
    if fleet.record.of.state == Presence::Present {
        fleet.grow(&types)?;
    }
    Ok(Map::new())
}

impl Fleet<'_> {
    fn agents(&self) -> Result<Collection> {
        Ok(self.call.cluster()?.collection(AGENT_API, "Agent", Some(&self.wanted.agent_namespace))?)
    }

    fn wait_for_agents<T>(&self, what: &str, check: impl FnMut(&[Value]) -> Waited<T>) -> Result<Option<T>> {
        let kind = (AGENT_API, "Agent", Some(&*self.wanted.agent_namespace));
        let outcome = self.call.cluster()?.wait_for(kind, &Selector::default(), seconds(self.wanted.timeout), check)?;
        self.call.waiter().waited(what, self.wanted.timeout, outcome)
    }

    fn wait_for_instances<T>(
        &self,
        what: &str,
        mut check: impl FnMut(Vec<Value>) -> Result<Waited<T>>,
    ) -> Result<Option<T>> {
        let outcome = self.call.waiter().poll(self.wanted.timeout, POLL_SECONDS, || check(self.record.instances()?))?;
        self.call.waiter().waited(what, self.wanted.timeout, outcome)
    }

    fn grow(&self, types: &[Value]) -> Result<()> {
        let bodies = self.missing(types)?;
        converge(self.call, &Batch::creating(self.call, &self.record, &bodies))?;
        self.record_ids()?;
        let instances = match self.wait_for_instances("the instances to be Ready", all_ready)? {
            Some(ready) => ready,
            None => self.record.instances()?,
        };
        self.enlist(&instances)
    }

    /// The request body of each instance that the cluster lacks.
    fn missing(&self, types: &[Value]) -> Result<Vec<Value>> {
        let instances = self.record.instances()?;
        let naming = Naming { prefix: &self.wanted.name_prefix, cluster: &self.record.of.cluster };
        let mut missing = Vec::new();
        for (request, type_id) in self.wanted.node_requests.iter().zip(types) {
            for name in naming.of_missing(request, &instances) {
                missing.push((name, &request.class, type_id));
            }
        }
        if missing.is_empty() {
            return Ok(Vec::new());
        }
        let script = self.boot_script().fetch(self.call)?;
        Ok(missing.into_iter().map(|(name, class, type_id)| self.body(&name, class, type_id, &script)).collect())
    }

    fn record_ids(&self) -> Result<()> {
        let ids: Vec<Value> = self.record.instances()?.iter().map(|instance| instance["id"].clone()).collect();
        let recorded = self.record.instance_ids()?;
        if recorded.len() == ids.len() && ids.iter().all(|id| recorded.contains(id)) {
            return Ok(());
        }
        let ids = Value::from(ids);
        let text = match ids.waits_on() {
            Some(why) => Value::unknown(why),
            None => json::Style::default().write(&ids).into(),
        };
        self.record.write(map! { "instance_ids" => text })
    }

    /// Labels, names and approves the Agent of each instance.
    fn enlist(&self, instances: &[Value]) -> Result<()> {
        self.wait_for_agents("the instances to register as Agents", |agents| {
            let missing: Vec<_> = instances
                .iter()
                .filter(|instance| agent_of(instance, agents).is_none())
                .map(|instance| instance["name"].to_string())
                .collect();
            if missing.is_empty() {
                Ok(())
            } else {
                Err(format!("no Agent has the MAC address of {}", missing.join(", ")))
            }
        })?;
        let agents = self.agents()?;
        let present = agents.list(&Selector::default())?;
        for instance in instances {
            let labels = map! {
                ORDER_LABEL => &self.record.of.cluster,
                CLASS_LABEL => &instance["labels"]["resource_class"],
                INSTANCE_LABEL => &instance["id"],
            };
            let agent = agent_of(instance, &present);
            // A node cannot change its name.
            let of_node =
                agent.filter(|agent| agents::is_bound(agent)).and_then(|agent| agent["spec"]["hostname"].as_str());
            let hostname = of_node.map_or_else(|| host_name(&instance["name"].to_string()), str::to_owned);
            let spec = map! { "hostname" => hostname, "approved" => true };
            let patch = map! { "metadata" => map! { "labels" => labels }, "spec" => spec };
            match agent {
                Some(agent) => Object::amend(self.call, &agents, &agent["metadata"]["name"].to_string(), patch)?,
                None => self.call.journal.foresee("Agent", patch)?,
            }
        }
        Ok(())
    }

    fn boot_script(&self) -> BootScript<'_> {
        BootScript {
            namespace: &self.wanted.agent_namespace,
            infraenv: &self.wanted.infraenv,
            dns_server: &self.wanted.dns_server,
            validate_certs: self.wanted.validate_script_certs,
            timeout: self.wanted.timeout,
        }
    }

    fn body(&self, name: &str, class: &str, type_id: &Value, script: &Value) -> Value {
        let wanted = &self.wanted;
        let mut labels = self.record.labels();
        labels.set("resource_class", class);
        let mut body = map! {
            "name" => name,
            "tenantId" => &self.record.of.tenant_id,
            "instanceTypeId" => type_id,
            "vpcId" => &wanted.vpc_id,
            "ipxeScript" => script,
            "labels" => labels,
            "interfaces" => vec![map! { "vpcPrefixId" => &wanted.prefix_id, "isPhysical" => true }],
        };
        if !wanted.operating_system_id.is_empty() {
            body.set("operatingSystemId", &wanted.operating_system_id);
        }
        if !wanted.ssh_key_group_id.is_empty() {
            body.set("sshKeyGroupIds", vec![&wanted.ssh_key_group_id]);
        }
        body.into()
    }
}

/// Passes once each is Ready and has a MAC address. One that has failed is an error.
fn all_ready(instances: Vec<Value>) -> Result<Waited<Vec<Value>>> {
    let mut waiting = Vec::new();
    for instance in &instances {
        let name = &instance["name"];
        if !is_ready(instance, &format!("the instance {name}"))? || !has_mac_address(instance) {
            let status = if instance["id"].waits_on().is_some() { "not made yet".into() } else { status_of(instance) };
            waiting.push(format!("{name} is {status}"));
        }
    }
    Ok(if waiting.is_empty() { Ok(instances) } else { Err(waiting.join(", ")) })
}
