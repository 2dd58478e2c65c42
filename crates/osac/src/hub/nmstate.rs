//! The static addresses of a cluster's Agents, as NMStateConfigs that the InfraEnv selects.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_ansible::template::Syntax;
use rackwright_clients as clients;
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::value::address::{host_numbers, offset, to_number};
use rackwright_core::value::{Map, Value, map, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ORDER_LABEL;
use super::agents::{AGENT_API, CLASS_LABEL};
use super::infraenv::Selection;

const OFFSET: &str = "osac.openshift.io/ip-offset";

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

/// The name of the NMStateConfig that a cluster has for an Agent.
pub fn config_name(cluster: &str, agent: &Value) -> String {
    format!("{cluster}-{}", agent["metadata"]["name"])
}

/// The static addresses that a cluster's hosts have been given.
pub fn host_addresses(hub: &Cluster, namespace: &str, cluster: &str) -> clients::Result<Vec<IpAddr>> {
    let Some(all) = hub.find(AGENT_API, "NMStateConfig", Some(namespace))? else { return Ok(Vec::new()) };
    let configs = all.list(&Selector::label_is(ORDER_LABEL, cluster)?)?;
    let interfaces = configs.iter().flat_map(|config| config["spec"]["config"]["interfaces"].listed());
    let entries = interfaces.flat_map(|interface| interface["ipv4"]["address"].listed());
    Ok(entries.filter_map(|entry| entry["ip"].as_str()?.parse().ok()).collect())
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
            call.journal
                .warn(format!("{described} is for one of this cluster's hosts too. Delete it if it is left over"));
        }
    }
    Ok(())
}

pub fn nmstate_configs(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Configs = call.parse()?;
    let hub = call.cluster()?;
    let configs = hub.collection(AGENT_API, "NMStateConfig", Some(&wanted.namespace))?;
    let infraenvs = hub.collection(AGENT_API, "InfraEnv", Some(&wanted.namespace))?;
    let present = configs.list(&Selector::label_is(ORDER_LABEL, &wanted.cluster)?)?;
    let labels = if wanted.agents.is_empty() { Map::new() } else { wanted.labels(&infraenvs)? };
    let Some(gateway) = wanted.gateway()? else {
        let hosts = wanted.agents.iter().map(|agent| wanted.host(agent));
        return Ok(map! { "hosts" => hosts.collect::<Result<Value>>()? });
    };
    let mut definitions = Vec::new();
    let mut hosts = Vec::new();
    for (agent, step) in wanted.agents.iter().zip(wanted.offsets(gateway, &present)?) {
        let name = config_name(&wanted.cluster, agent);
        let address = offset(gateway.addr(), step).ok_or_else(|| format!("{name} has no address"))?;
        let (host, spec) = wanted.describe(call, agent, address, gateway)?;
        let annotations = map! { OFFSET => step.to_string() };
        let metadata = map! { "name" => name, "labels" => labels.clone(), "annotations" => annotations };
        definitions.push(map! { "metadata" => metadata, "spec" => spec });
        hosts.push(host);
    }
    if wanted.check_only {
        return Ok(map! { "hosts" => hosts });
    }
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

impl Configs {
    /// `None` only for a check. A removal needs no gateway, and gets one that has no address to give.
    fn gateway(&self) -> Result<Option<IpNet>> {
        match &self.gateway {
            _ if self.agents.is_empty() => Ok(Some(IpNet::default())),
            Value::Null | Value::Gap(_) if self.check_only => Ok(None),
            Value::Null => Err("`gateway` is needed for the Agents' addresses".into()),
            Value::Gap(gap) => Err((**gap).clone().into()),
            given => {
                let parsed = given.to_string().trim().parse();
                Ok(Some(parsed.map_err(|_| format!("the gateway {given:?} is not an address with its prefix length"))?))
            }
        }
    }

    fn labels(&self, infraenvs: &Collection) -> Result<Map> {
        let described = infraenvs.describe(&self.infraenv);
        let infraenv = infraenvs
            .get(&self.infraenv)?
            .ok_or_else(|| format!("{described} does not exist. Check hosted_cluster_default_infraenv"))?;
        let labels = Selection::of(&infraenv, &self.namespace).labels_for(&self.cluster, &self.namespace);
        Ok(labels
            .map_err(|term| format!("{described} would not select the hosts' NMStateConfigs, as it asks for {term}"))?)
    }

    /// Each Agent's distance from the gateway: the one that it has, or else a free one. Below the gateway it is negative.
    fn offsets(&self, gateway: IpNet, present: &[Value]) -> Result<Vec<i128>> {
        let stored_in = |config: &Value| config["metadata"]["annotations"][OFFSET].to_string().parse::<i128>().ok();
        let mut taken: Vec<i128> = present.iter().filter_map(stored_in).collect();
        let mut offsets = Vec::new();
        for agent in &self.agents {
            let name = config_name(&self.cluster, agent);
            let stored =
                present.iter().find(|config| config["metadata"]["name"].as_str() == Some(&name)).and_then(stored_in);
            let step = match stored.filter(|step| usable_offsets(gateway).contains(step) && *step != 0) {
                Some(step) if self.is_reserved(gateway, step) => {
                    let address = Value::from(offset(gateway.addr(), step).map(|address| address.to_string()));
                    let advice = "Set netris_metallb_ingress_ip to another address";
                    return Err(format!("the ingress VIP {address} is the address of the host {name}. {advice}").into());
                }
                Some(step) => step,
                None => self.next_offset(gateway, &taken)?,
            };
            taken.push(step);
            offsets.push(step);
        }
        Ok(offsets)
    }

    fn is_reserved(&self, gateway: IpNet, step: i128) -> bool {
        let address = offset(gateway.addr(), step);
        self.reserved.iter().any(|reserved| reserved.to_string().trim().parse::<IpAddr>().ok() == address)
    }

    /// After the highest, as OSAC's role has it; at the end of the network, the lowest that is free.
    fn next_offset(&self, gateway: IpNet, taken: &[i128]) -> Result<i128> {
        let usable = usable_offsets(gateway);
        let after_highest = taken.iter().filter(|step| usable.contains(step)).max().map_or(1, |highest| highest + 1);
        let mut candidates = (after_highest..=*usable.end()).chain(usable.clone());
        let free = candidates.find(|step| *step != 0 && !taken.contains(step) && !self.is_reserved(gateway, *step));
        Ok(free.ok_or_else(|| format!("no address is left in {}", gateway.trunc()))?)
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
        vpc_interfaces.iter().try_for_each(|name| interface(agent, name).map(drop))?;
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

/// The distances from the gateway that stay among the network's host addresses.
fn usable_offsets(gateway: IpNet) -> RangeInclusive<i128> {
    let distance = |number: u128| number.wrapping_sub(to_number(gateway.addr())).cast_signed();
    let (first, last) = host_numbers(gateway).into_inner();
    distance(first)..=distance(last)
}
