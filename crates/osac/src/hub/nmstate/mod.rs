//! The static addresses of a cluster's Agents, as NMStateConfigs that the InfraEnv selects.

mod offsets;

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use offsets::{HostNetwork, OFFSET};
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_ansible::template::Syntax;
use rackwright_clients as clients;
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::value::address::offset;
use rackwright_core::value::{Map, Value, map, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ORDER_LABEL;
use super::agents::{AGENT_API, CLASS_LABEL, config_name};
use super::infraenv::Selection;

/// Gives each Agent an NMStateConfig with an address that it then keeps, and removes the cluster's others. Gives
/// `hosts`: each one's `name`, `approved`, `ssh_address`, `management_interface`, `interface`, `address` and `nmstate`.
#[derive(Deserialize, JsonSchema)]
pub struct Configs {
    cluster: String,
    namespace: String,
    infraenv: String,
    agents: Vec<Value>,
    /// With its prefix length. An address is the gateway's plus an offset.
    #[serde(default)]
    gateway: Value,
    /// Addresses to leave out, such as the ingress VIP.
    #[serde(default)]
    reserved: Vec<Value>,
    /// By resource class: `mgmt_interface` and `vpc_interfaces`.
    #[serde(default)]
    classes: IndexMap<String, Interfaces>,
    /// A route to keep on the management interface: `destination` and `gateway`.
    management_route: Option<Value>,
    /// Only check that it can be done, and give `hosts`. The gateway may be null, if it is not known yet.
    #[serde(default)]
    check_only: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Interfaces {
    mgmt_interface: String,
    vpc_interfaces: Vec<String>,
}

/// The static addresses that a cluster's hosts have been given.
pub fn host_addresses(hub: &Cluster, namespace: &str, cluster: &str) -> clients::Result<Vec<IpAddr>> {
    let Some(all) = hub.find(AGENT_API, "NMStateConfig", Some(namespace))? else { return Ok(Vec::new()) };
    let configs = all.list(&Selector::label_is(ORDER_LABEL, cluster)?)?;
    Ok(configs.iter().flat_map(addresses_in).collect())
}

pub fn addresses_in(config: &Value) -> Vec<IpAddr> {
    let interfaces = config["spec"]["config"]["interfaces"].listed();
    let entries = interfaces.iter().flat_map(|interface| interface["ipv4"]["address"].listed());
    entries.filter_map(|entry| entry["ip"].as_str()?.parse().ok()).collect()
}

/// What the hub has of a cluster's NMStateConfigs, and what they need of it.
struct Survey {
    configs: Collection,
    infraenvs: Collection,
    /// The cluster's own.
    present: Vec<Value>,
    /// With which the InfraEnv selects a config.
    labels: Map,
}

impl Survey {
    fn read(call: &ModuleCall<'_>, wanted: &Configs) -> Result<Self> {
        let hub = call.cluster()?;
        let configs = hub.collection(AGENT_API, "NMStateConfig", Some(&wanted.namespace))?;
        let infraenvs = hub.collection(AGENT_API, "InfraEnv", Some(&wanted.namespace))?;
        let present = configs.list(&Selector::label_is(ORDER_LABEL, &wanted.cluster)?)?;
        let labels = if wanted.agents.is_empty() { Map::new() } else { wanted.labels(&infraenvs)? };
        Ok(Self { configs, infraenvs, present, labels })
    }
}

/// What each Agent gets, in the Agents' order.
#[derive(Default)]
struct Assignment {
    /// The entries of the result's `hosts`.
    hosts: Vec<Map>,
    /// The NMStateConfigs.
    definitions: Vec<Map>,
}

pub fn nmstate_configs(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Configs = call.parse()?;
    if wanted.check_only {
        return check_nmstate_configs(call);
    }
    let survey = Survey::read(call, &wanted)?;
    let Assignment { hosts, definitions } = wanted.assign(call, &survey)?;
    let Survey { configs, infraenvs, present, .. } = survey;
    warn_of_leftovers(call, &configs, &definitions, &wanted.cluster)?;
    for definition in definitions {
        Object::ensure(call, &configs, definition)?;
    }
    let is_wanted = |name: &String| wanted.agents.iter().any(|agent| config_name(&wanted.cluster, agent) == *name);
    for name in present.iter().map(|config| config["metadata"]["name"].to_string()).filter(|name| !is_wanted(name)) {
        Object::remove(call, &configs, &name)?;
    }
    let has_hosts = !hosts.is_empty();
    let namespace = wanted.namespace.clone();
    Object::revise(call, &infraenvs, &wanted.infraenv, move |live| {
        let selection = Selection::of(live, &namespace);
        Ok(if has_hosts || selection.names_clusters { selection.patch() } else { Map::new() })
    })?;
    Ok(map! { "hosts" => hosts })
}

/// Checks that it can be done, and gives `hosts`. While the gateway is not known, they have no address.
pub fn check_nmstate_configs(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Configs = call.parse()?;
    let survey = Survey::read(call, &wanted)?;
    let hosts = match wanted.gateway {
        Value::Null | Value::Gap(_) => wanted.agents.iter().map(|agent| wanted.host(agent)).collect::<Result<_>>()?,
        _ => wanted.assign(call, &survey)?.hosts,
    };
    Ok(map! { "hosts" => hosts })
}

/// The discovery image would hold both configs of such a host, and may apply the wrong one.
fn warn_of_leftovers(call: &ModuleCall<'_>, configs: &Collection, own: &[Map], cluster: &str) -> Result<()> {
    let hardware_of = |config: &Value| {
        let interfaces = config["spec"]["interfaces"].listed();
        interfaces.iter().map(|interface| interface["macAddress"].to_string().to_lowercase()).collect::<Vec<_>>()
    };
    let ours: Vec<String> = own.iter().flat_map(|config| hardware_of(&config.clone().into())).collect();
    for other in configs.list(&Selector::default())? {
        let is_foreign = other["metadata"]["labels"][ORDER_LABEL].as_str() != Some(cluster);
        if is_foreign && hardware_of(&other).iter().any(|address| ours.contains(address)) {
            let described = configs.describe(&other["metadata"]["name"].to_string());
            let advice = "Delete it if it is left over";
            call.journal.warn(format!("{described} is for one of this cluster's hosts too. {advice}"));
        }
    }
    Ok(())
}

impl Configs {
    fn assign(&self, call: &ModuleCall<'_>, survey: &Survey) -> Result<Assignment> {
        let mut assignment = Assignment::default();
        // A removal needs no gateway.
        if self.agents.is_empty() {
            return Ok(assignment);
        }
        let gateway = self.gateway()?;
        let reserved = self.reserved.iter().filter_map(|address| address.to_string().trim().parse().ok()).collect();
        let names: Vec<_> = self.agents.iter().map(|agent| config_name(&self.cluster, agent)).collect();
        let offsets = HostNetwork { gateway, reserved }.offsets(&names, &survey.present)?;
        for ((agent, name), step) in self.agents.iter().zip(names).zip(offsets) {
            let address = offset(gateway.addr(), step).ok_or_else(|| format!("{name} has no address"))?;
            let (host, spec) = self.describe(call, agent, address, gateway)?;
            let annotations = map! { OFFSET => step.to_string() };
            let metadata = map! { "name" => name, "labels" => survey.labels.clone(), "annotations" => annotations };
            assignment.definitions.push(map! { "metadata" => metadata, "spec" => spec });
            assignment.hosts.push(host);
        }
        Ok(assignment)
    }

    fn gateway(&self) -> Result<IpNet> {
        match &self.gateway {
            Value::Null => Err("`gateway` is needed for the Agents' addresses".into()),
            Value::Gap(gap) => Err((**gap).clone().into()),
            given => {
                let parsed = given.to_string().trim().parse();
                Ok(parsed.map_err(|_| format!("the gateway {given:?} is not an address with its prefix length"))?)
            }
        }
    }

    fn labels(&self, infraenvs: &Collection) -> Result<Map> {
        let described = infraenvs.describe(&self.infraenv);
        let infraenv = infraenvs
            .get(&self.infraenv)?
            .ok_or_else(|| format!("{described} does not exist. Check hosted_cluster_default_infraenv"))?;
        let selection = Selection::of(&infraenv, &self.namespace);
        selection.labels_for(&self.cluster, &self.namespace).map_err(|term| {
            format!("{described} would not select the hosts' NMStateConfigs, as it asks for {term}").into()
        })
    }

    fn interfaces_of(&self, agent: &Value) -> Result<&Interfaces> {
        let class = agent["metadata"]["labels"][CLASS_LABEL].to_string();
        Ok(self.classes.get(&class).ok_or_else(|| format!("NETRIS_RESOURCE_CLASS_MAP has no class {class}"))?)
    }

    /// The entry of `hosts`, as far as it does not depend on the network.
    fn host(&self, agent: &Value) -> Result<Map> {
        let Interfaces { mgmt_interface, vpc_interfaces } = self.interfaces_of(agent)?;
        let data = vpc_interfaces.first().ok_or_else(|| {
            let class = &agent["metadata"]["labels"][CLASS_LABEL];
            format!("the class {class} has no vpc_interfaces in NETRIS_RESOURCE_CLASS_MAP")
        })?;
        for name in vpc_interfaces {
            interface(agent, name)?;
        }
        let addresses = interface(agent, mgmt_interface)?["ipV4Addresses"].listed();
        let ssh_address = addresses.first().and_then(|own| own.as_str()?.split('/').next());
        Ok(map! {
            "name" => &agent["metadata"]["name"],
            "approved" => agent["spec"]["approved"].truthy(),
            "ssh_address" => ssh_address,
            "management_interface" => mgmt_interface,
            "interface" => data,
        })
    }

    /// The entry of `hosts`, and the NMStateConfig's spec.
    fn describe(&self, call: &ModuleCall<'_>, agent: &Value, address: IpAddr, gateway: IpNet) -> Result<(Map, Map)> {
        let mut host = self.host(agent)?;
        let Interfaces { mgmt_interface, vpc_interfaces } = self.interfaces_of(agent)?;
        let with_mac =
            |name: &String| Ok(map! { "name" => name, "macAddress" => &interface(agent, name)?["macAddress"] });
        let interfaces = [mgmt_interface].into_iter().chain(vpc_interfaces).map(with_mac).collect::<Result<Value>>()?;
        let route =
            self.management_route.clone().filter(|route| route["destination"].truthy() && route["gateway"].truthy());
        let network = map! {
            "management" => mgmt_interface,
            "data" => vpc_interfaces.clone(),
            "address" => address.to_string(),
            "prefix_length" => u32::from(gateway.prefix_len()),
            "gateway" => gateway.addr().to_string(),
            "management_route" => route,
        };
        let template = call.template_path("agent-nmstate.yml.j2");
        let text = call.templar.render_file(&template, &Syntax::default(), &map! { "network" => network })?;
        let config: Value = yaml::parse_data(&text.to_string())?.pop().into();
        host.extend(map! { "address" => format!("{address}/{}", gateway.prefix_len()), "nmstate" => &config });
        Ok((host, map! { "config" => config, "interfaces" => interfaces }))
    }
}

fn interface(agent: &Value, name: &str) -> Result<Value> {
    let inventory = agent["status"]["inventory"]["interfaces"].listed();
    let found = inventory.into_iter().find(|interface| interface["name"].as_str() == Some(name));
    Ok(found.ok_or_else(|| format!("the Agent {} has no interface {name}", agent["metadata"]["name"]))?)
}
