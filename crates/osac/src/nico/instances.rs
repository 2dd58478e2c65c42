//! A cluster's instances, and the Agents that they boot into.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::{Presence, Resource, converge, together};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::http::Request;
use rackwright_clients::kubernetes::Selector;
use rackwright_clients::nico::{Created, Kind, Nico, is_leaving, status_of};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Gap, Map, MapExt, Value, digest, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::{POLL_SECONDS, is_ready, shown, summary};
use super::record::Record;
use crate::hub::agents::{self, AGENT_API, CLASS_LABEL};
use crate::hub::{NodeRequest, ORDER_LABEL};

const INSTANCE_LABEL: &str = "nico-instance-id";

/// Gives a cluster exactly the requested instances, made side by side, and labels and approves their Agents. An instance
/// in error is replaced, unless it is a node. A surplus one is deleted once HyperShift has let go of its Agent.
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
    let types = types_of(&fleet.record, &fleet.wanted.node_requests)?;
    fleet.shrink()?;
    if fleet.record.of.state == Presence::Present {
        fleet.grow(&types)?;
    }
    Ok(Map::new())
}

/// The id of the instance type of each request.
pub fn types_of(record: &Record<'_>, requests: &[NodeRequest]) -> Result<Vec<Value>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let types = record.nico.list(Kind::InstanceType, &[("siteId", (&record.of.site_id).into())])?;
    let type_of = |request: &NodeRequest| {
        let found = types.iter().find(|own| own["name"].as_str() == Some(&request.class));
        let names = || types.iter().map(|own| &own["name"]).collect::<Value>();
        Ok(found
            .ok_or_else(|| format!("the NICo site has no instance type {:?}; it has {}", request.class, names()))?["id"]
            .clone())
    };
    requests.iter().map(type_of).collect()
}

/// An instance's name becomes its host's: one DNS label. A long one loses its middle, since its end tells it from others.
fn host_name(name: &str) -> String {
    const LONGEST: usize = 63;
    const KEPT_END: usize = 9;
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let plain: String = name.chars().map(allowed).collect();
    let plain = plain.trim_matches('-');
    if plain.len() <= LONGEST {
        return plain.to_owned();
    }
    [&plain[..LONGEST - KEPT_END], &plain[plain.len() - KEPT_END..]].concat()
}

fn agent_of<'a>(instance: &Value, agents: &'a [Value]) -> Option<&'a Value> {
    let addresses = |interfaces: &Value| {
        interfaces
            .listed()
            .iter()
            .filter_map(|interface| Some(interface["macAddress"].as_str()?.to_lowercase()))
            .collect::<Vec<_>>()
    };
    let own = addresses(&instance["interfaces"]);
    let by_address = |agent: &&Value| {
        addresses(&agent["status"]["inventory"]["interfaces"]).iter().any(|address| own.contains(address))
    };
    // A machine keeps its address, so an Agent that is labelled for another instance is from its earlier life.
    let label = |agent: &Value| agent["metadata"]["labels"][INSTANCE_LABEL].clone();
    agents
        .iter()
        .find(|agent| label(agent) == instance["id"])
        .or_else(|| agents.iter().filter(|agent| label(agent).is_null()).find(by_address))
}

impl Fleet<'_> {
    fn instances(&self) -> Result<Vec<Value>> {
        let (mut instances, recorded) = (
            self.record.nico.list(Kind::Instance, &[("siteId", (&self.record.of.site_id).into())])?,
            self.record.instance_ids()?,
        );
        let is_labelled = |labels: &Value| {
            labels["cluster"].as_str() == Some(&self.record.of.cluster) && labels["managed-by"].as_str() == Some("osac")
        };
        instances.retain(|instance| is_labelled(&instance["labels"]) || recorded.contains(&instance["id"]));
        Ok(instances)
    }

    fn wait_for_agents<T>(
        &self,
        what: &str,
        check: impl FnMut(&[Value]) -> std::result::Result<T, String>,
    ) -> Result<Option<T>> {
        let kind = (AGENT_API, "Agent", Some(&*self.wanted.agent_namespace));
        self.call.waiter().waited(
            what,
            self.wanted.timeout,
            self.call.cluster()?.wait_for(kind, &Selector::default(), seconds(self.wanted.timeout), check)?,
        )
    }

    /// The instances to delete, if enough are free. Of a class that is not asked for, all go.
    fn surplus(&self, instances: &[Value], agents: &[Value]) -> std::result::Result<Vec<Value>, String> {
        let is_bound = |instance: &Value| agent_of(instance, agents).is_some_and(agents::is_bound);
        // One inventory that misses a working machine also gives Error, and the next takes it back.
        let is_spent = |instance: &&Value| {
            is_leaving(instance) || (instance["status"].as_str() == Some("Error") && !is_bound(instance))
        };
        let (spent, working): (Vec<_>, Vec<_>) = instances.iter().partition(is_spent);
        let working = working.into_iter().map(|instance| (instance["labels"]["resource_class"].to_string(), instance));
        let mut leaving: Vec<Value> = spent.into_iter().cloned().collect();
        leaving.extend(agents::surplus(working, &self.wanted.node_requests, is_bound)?.into_iter().cloned());
        Ok(leaving)
    }

    fn shrink(&self) -> Result<()> {
        let (instances, what) = (self.instances()?, "HyperShift to let go of the surplus nodes");
        let leaving = match self.wait_for_agents(what, |agents| self.surplus(&instances, agents))? {
            Some(leaving) => leaving,
            None if self.wanted.node_requests.is_empty() => instances.clone(),
            None => return Err(Gap::Unknown("which nodes HyperShift lets go of".into()).into()),
        };
        let agents = self.call.cluster()?.collection(AGENT_API, "Agent", Some(&self.wanted.agent_namespace))?;
        let present = agents.list(&Selector::default())?;
        let ids: Vec<_> = leaving.iter().map(|instance| instance["id"].clone()).collect();
        converge(self.call, &Batch { fleet: self, create: Vec::new(), delete: ids.clone() })?;

        // The Agents go second: a machine that still runs would register again.
        let (kept, recorded) = (
            instances.iter().map(|instance| &instance["id"]).filter(|id| !ids.contains(id)).collect::<Vec<_>>(),
            self.record.instance_ids()?,
        );
        let is_stale = |agent: &&Value| {
            let labels = &agent["metadata"]["labels"];
            let is_ours = labels[ORDER_LABEL].as_str() == Some(&self.record.of.cluster)
                || recorded.contains(&labels[INSTANCE_LABEL]);
            (is_ours && labels[INSTANCE_LABEL].truthy() && !kept.contains(&&labels[INSTANCE_LABEL]))
                || leaving.iter().any(|instance| agent_of(instance, &present) == Some(agent))
        };
        present
            .iter()
            .filter(is_stale)
            .try_for_each(|agent| Object::remove(self.call, &agents, &agent["metadata"]["name"].to_string()))?;
        if ids.is_empty() {
            return Ok(());
        }
        let outcome = self.call.waiter().poll(self.wanted.timeout, POLL_SECONDS, || {
            let left: Vec<_> = self.instances()?.into_iter().filter(|instance| ids.contains(&instance["id"])).collect();
            Ok(left.first().map_or(Ok(()), |first| {
                Err(format!("{} are left; {} is {}", left.len(), first["name"], status_of(first)))
            }))
        })?;
        self.call.waiter().waited("the instances to be gone", self.wanted.timeout, outcome).map(drop)
    }

    fn grow(&self, types: &[Value]) -> Result<()> {
        let (instances, of) = (self.instances()?, &self.record.of);
        let (mut create, mut script) = (Vec::new(), None);
        for (request, type_id) in self.wanted.node_requests.iter().zip(types) {
            let has = instances
                .iter()
                .filter(|instance| {
                    !is_leaving(instance) && instance["labels"]["resource_class"].as_str() == Some(&request.class)
                })
                .count();
            // The same names on every run, so that NICo itself refuses a second copy.
            let names = (0_u32..).map(|slot| {
                let hash =
                    digest("sha256", format!("{}/{}/{slot}", of.cluster, request.class).as_bytes()).unwrap_or_default();
                host_name(&format!("{}-{}-{}-{hash:.8}", self.wanted.name_prefix, of.cluster, request.class))
            });
            for name in names
                .filter(|name| instances.iter().all(|instance| instance["name"].as_str() != Some(name)))
                .take(request.count.saturating_sub(has))
            {
                let script = script
                    .take()
                    .map_or_else(|| self.boot_script(), Ok)
                    .map(|fetched| script.insert(fetched).clone())?;
                create.push(self.body(&name, &request.class, type_id, script));
            }
        }
        converge(self.call, &Batch { fleet: self, create, delete: Vec::new() })?;
        let ids: Value = self.instances()?.iter().map(|instance| &instance["id"]).collect();
        let recorded = self.record.instance_ids()?;
        if recorded.len() != ids.listed().len() || !ids.listed().iter().all(|id| recorded.contains(id)) {
            self.record.write(map! { "instance_ids" => ids.waits_on().map_or_else(|| json::Style::default().write(&ids).into(), Value::unknown) })?;
        }
        let outcome = self.call.waiter().poll(self.wanted.timeout, POLL_SECONDS, || {
            let instances = self.instances()?;
            let mut waiting = Vec::new();
            for instance in &instances {
                let has_address =
                    instance["interfaces"].listed().iter().any(|interface| interface["macAddress"].truthy());
                if !is_ready(instance, &format!("the instance {}", instance["name"]))? || !has_address {
                    waiting.push(format!(
                        "{} is {}",
                        instance["name"],
                        if instance["id"].waits_on().is_some() { "not made yet".into() } else { status_of(instance) }
                    ));
                }
            }
            Ok(if waiting.is_empty() { Ok(instances) } else { Err(waiting.join(", ")) })
        })?;
        let instances = self
            .call
            .waiter()
            .waited("the instances to be Ready", self.wanted.timeout, outcome)?
            .map_or_else(|| self.instances(), Ok)?;
        self.enlist(&instances)
    }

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
        let agents = self.call.cluster()?.collection(AGENT_API, "Agent", Some(&self.wanted.agent_namespace))?;
        let present = agents.list(&Selector::default())?;
        for instance in instances {
            let labels = map! { ORDER_LABEL => &self.record.of.cluster, CLASS_LABEL => &instance["labels"]["resource_class"], INSTANCE_LABEL => &instance["id"] };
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

    fn boot_script(&self) -> Result<Value> {
        let Instances { agent_namespace, infraenv, timeout, dns_server, .. } = &self.wanted;
        let what = format!("the boot script of the InfraEnv {agent_namespace}/{infraenv}");
        let outcome = self.call.cluster()?.wait_for(
            (AGENT_API, "InfraEnv", Some(agent_namespace)),
            &Selector::named(infraenv),
            seconds(*timeout),
            |found| {
                let infraenv = found.first().ok_or("the InfraEnv does not exist")?;
                Ok(infraenv["status"]["bootArtifacts"]["ipxeScript"].as_str().ok_or("its status has none")?.to_owned())
            },
        )?;
        let Some(url) = self.call.waiter().waited(&what, *timeout, outcome)? else { return Ok(Value::unknown(what)) };
        // The query holds a key to the discovery image, which holds the pull secret.
        url.split_once('?').inspect(|(_, query)| secret::remember(query));
        let mut request = Request::get(&url);
        request.tls.verify = self.wanted.validate_script_certs;
        let script = request.send(&self.call.gate)?.success()?.text();
        let rest = script.strip_prefix("#!ipxe").ok_or_else(|| format!("{what} does not start with #!ipxe"))?;
        let server = (!dns_server.is_empty())
            .then(|| dns_server.parse::<IpAddr>())
            .transpose()
            .map_err(|_| format!("NVIDIA_BMM_IPXE_DNS_SERVER is {dns_server:?}, which is no IP address"))?;
        Ok(format!("#!ipxe{}{rest}", server.map(|server| format!("\nset dns {server}")).unwrap_or_default()).into())
    }

    fn body(&self, name: &str, class: &str, type_id: &Value, script: Value) -> Value {
        let (wanted, mut labels) = (&self.wanted, self.record.labels());
        labels.set("resource_class", class);
        let mut body = map! {
            "name" => name, "tenantId" => &self.record.of.tenant_id, "instanceTypeId" => type_id, "vpcId" => &wanted.vpc_id, "ipxeScript" => script, "labels" => labels,
            "interfaces" => vec![map! { "vpcPrefixId" => &wanted.prefix_id, "isPhysical" => true }],
        };
        body.extend(
            (!wanted.operating_system_id.is_empty())
                .then(|| ("operatingSystemId".into(), (&wanted.operating_system_id).into())),
        );
        body.extend(
            (!wanted.ssh_key_group_id.is_empty())
                .then(|| ("sshKeyGroupIds".into(), vec![&wanted.ssh_key_group_id].into())),
        );
        body.into()
    }
}

/// Instances to make and to delete. Each request can take the server most of a minute, so they go side by side.
struct Batch<'a> {
    fleet: &'a Fleet<'a>,
    create: Vec<Value>,
    delete: Vec<Value>,
}

enum Step {
    Create(Value),
    Delete(Value),
}

impl Resource for Batch<'_> {
    type State = Vec<Value>;
    type Step = Step;

    fn observe(&self) -> Result<Vec<Value>> {
        if self.create.is_empty() && self.delete.is_empty() { Ok(Vec::new()) } else { self.fleet.instances() }
    }

    fn diff(&self, instances: &Vec<Value>) -> Result<Vec<(Change, Step)>> {
        let change = |named: &Value, before, after| {
            Change::between(
                Kind::Instance.label(),
                &named["name"].to_string(),
                self.fleet.record.nico.url(),
                before,
                after,
            )
        };
        let missing =
            self.create.iter().filter(|body| instances.iter().all(|instance| instance["name"] != body["name"]));
        // A Terminated instance still holds its name and its place in the prefix.
        let doomed = instances.iter().filter(|instance| {
            self.delete.contains(&instance["id"]) && instance["status"].as_str() != Some("Terminating")
        });
        let creates = missing.map(|body| (change(body, Value::Null, shown(body)), Step::Create(body.clone())));
        let deletes = doomed
            .map(|instance| (change(instance, summary(instance), Value::Null), Step::Delete(instance["id"].clone())));
        Ok(creates.chain(deletes).filter_map(|(change, step)| Some((change?, step))).collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        send(&self.fleet.record.nico, permit, step)
    }

    fn apply_all(&self, permit: &Permit, steps: &[&Step]) -> Vec<Result<()>> {
        let nico = &self.fleet.record.nico;
        together(&self.fleet.call.gate, steps, |step| send(nico, permit, step))
    }
}

fn send(nico: &Nico, permit: &Permit, step: &Step) -> Result<()> {
    match step {
        Step::Delete(id) => Ok(nico.delete(permit, Kind::Instance, id, None)?),
        Step::Create(body) => match nico.create(permit, Kind::Instance, &body["name"].to_string(), body)? {
            Created::New => Ok(()),
            Created::Duplicate(id)
                if nico.get(Kind::Instance, &(&id).into())?.is_some_and(|other| other["labels"] != body["labels"]) =>
            {
                Err(format!("the name {} is taken by the instance {id}, which is not this cluster's", body["name"])
                    .into())
            }
            Created::Duplicate(_) => Err(Failure::conflict(format!("the instance {} exists already", body["name"]))),
        },
    }
}
