//! Native versions of the filters in OSAC's collections.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use rackwright_ansible::template::function::{Function, FunctionCall, strict};
use rackwright_ansible::template::regex::Pattern;
use rackwright_ansible::template::{Result, error};
use rackwright_core::files;
use rackwright_core::value::address::{from_number, host_numbers, parse_network};
use rackwright_core::value::{Map, MapExt, Value, map, yaml};

pub static FILTERS: &[Function] = &[
    strict("osac.service.next_available_ip", "allocated_ips", next_available_ip),
    strict("osac.service.agent_mgmt_ip", "mgmt_interface_name", agent_mgmt_ip),
    strict("osac.service.agent_vpc_interfaces", "interface_names", agent_vpc_interfaces),
    strict("osac.service.mac_to_agent_name osac.esi.mac_to_agent_name", "agents", mac_to_agent_name),
    strict("osac.service.json_pointer_escape", "", json_pointer_escape),
    strict("osac.service.to_temp_file", "suffix prefix dir", to_temp_file),
    strict("osac.esi.extract_esi_location", "", extract_esi_location),
    strict("osac.esi.get_agent_metadata", "agents", get_agent_metadata),
    strict("osac.esi.ironic_node_to_osac_host", "", ironic_node_to_osac_host),
    strict("osac.templates.template_spec_defaults", "", template_spec_defaults),
    strict("osac.templates.template_validate_params", "role_path", template_validate_params),
];

fn next_available_ip(call: &FunctionCall<'_>) -> Result {
    let network =
        parse_network(call.input_str()?).ok_or_else(|| error(format!("{:?} is not a network", call.input)))?;
    let allocated = call.templar.iterate(call.need("allocated_ips")?)?;
    let used: HashSet<String> = allocated.iter().map(Value::to_string).collect();
    let hosts = host_numbers(network).filter_map(|number| from_number(number, network.addr()));
    let free = hosts.map(|host| host.to_string()).find(|host| !used.contains(host));
    free.map(Value::from).ok_or_else(|| error(format!("No available IPs in {network}")))
}

fn agent_mgmt_ip(call: &FunctionCall<'_>) -> Result {
    let name = call.need("mgmt_interface_name")?;
    let address = interfaces(&call.input)
        .filter(|nic| &nic["name"] == name)
        .find_map(|nic| nic["ipV4Addresses"].as_list()?.first()?.as_str());
    Ok(address.and_then(|address| address.split('/').next()).into())
}

fn agent_vpc_interfaces(call: &FunctionCall<'_>) -> Result {
    let names = call.templar.iterate(call.need("interface_names")?)?;
    let wanted = interfaces(&call.input).filter(|nic| names.contains(&nic["name"]));
    Ok(wanted.map(|nic| map! { "name" => &nic["name"], "macAddress" => &nic["macAddress"] }).collect())
}

fn mac_to_agent_name(call: &FunctionCall<'_>) -> Result {
    Ok(name_of_agent_with(&call.items()?, call.need("agents")?))
}

fn json_pointer_escape(call: &FunctionCall<'_>) -> Result {
    Ok(call.input_str()?.replace('~', "~0").replace('/', "~1").into())
}

fn to_temp_file(call: &FunctionCall<'_>) -> Result {
    let dir = call.get("dir").map_or_else(std::env::temp_dir, |dir| dir.to_string().into());
    let prefix = call.text_or("prefix", "tmp");
    let suffix = call.text_or("suffix", "");
    let temporary = tempfile::Builder::new().prefix(&prefix).suffix(&suffix).tempfile_in(dir).map_err(error)?;
    let (mut file, path) = temporary.keep().map_err(error)?;
    file.write_all(call.input_str()?.as_bytes()).map_err(error)?;
    Ok(path.as_path().into())
}

fn extract_esi_location(call: &FunctionCall<'_>) -> Result {
    Ok(location(call.input_str()?)?.into())
}

fn get_agent_metadata(call: &FunctionCall<'_>) -> Result {
    call.items()?.iter().map(|node| agent_metadata(node, call.need("agents")?)).collect()
}

fn ironic_node_to_osac_host(call: &FunctionCall<'_>) -> Result {
    let field = |name: &str| call.input.get(name).ok_or_else(|| call.expected("an Ironic node"));
    Ok(Value::from(map! {
        "name" => field("name")?,
        "host_type" => field("resource_class")?,
        "power_state" => field("power_state")?,
        "target_power_state" => field("target_power_state")?,
    }))
}

fn template_spec_defaults(call: &FunctionCall<'_>) -> Result {
    let metadata = role_metadata(call.input_str()?)?;
    Ok(camel_cased(metadata["spec_defaults"].as_map().unwrap_or(&Map::new())))
}

fn template_validate_params(call: &FunctionCall<'_>) -> Result {
    let mut declared = role_metadata(&call.text("role_path")?)?["parameters"].listed();
    declared.retain(|parameter| parameter["name"].truthy());
    let mut merged: Map = declared
        .iter()
        .filter_map(|parameter| Some((parameter["name"].clone(), parameter.get("default")?.clone())))
        .collect();
    merged.extend(call.input_map()?.clone());
    for parameter in &declared {
        let name = &parameter["name"];
        match (merged.get(name), parameter["validation"]["pattern"].as_str()) {
            (None, _) if parameter["required"].truthy() => {
                return Err(error(format!("Required template parameter '{name}' is missing")));
            }
            (Some(Value::Text(text)), Some(pattern)) if !Pattern::new(pattern)?.matches_start_of(text)? => {
                return Err(error(format!(
                    "Template parameter '{name}' value '{}' does not match pattern: {pattern}",
                    &**text
                )));
            }
            _ => {}
        }
    }
    Ok(merged.into())
}

fn interfaces(agent: &Value) -> impl Iterator<Item = &Value> {
    agent["status"]["inventory"]["interfaces"].as_list().into_iter().flatten()
}

fn name_of_agent_with(macs: &[Value], agents: &Value) -> Value {
    let has_a_mac = |agent: &&Value| interfaces(agent).any(|nic| macs.contains(&nic["macAddress"]));
    let agent = agents.as_list().unwrap_or_default().iter().find(has_a_mac);
    agent.map(|agent| &agent["metadata"]["name"]).into()
}

/// Where a node stands, as its name tells. Empty if it does not.
fn location(node_name: &str) -> Result<Map> {
    let name = node_name.to_lowercase();
    let pattern = Pattern::new(r"^moc-r(?<row>\d+)p(?<pod>[a-z])c(?<cabinet>\d+)u(?<u>\d+)(?:-s(?<slot>.*))?")?;
    let mut parts = Map::new();
    if let Some(found) = pattern.search(&name)? {
        for part in ["cabinet", "pod", "row", "slot", "u"] {
            parts.set(part, found.name(part).map(|text| text.as_str()));
        }
    }
    Ok(parts)
}

fn agent_metadata(node: &Value, agents: &Value) -> Result {
    let macs: Vec<_> =
        node["ports"].listed().iter().map(|port| port["address"].clone()).filter(Value::truthy).collect();
    let known = location(&node["name"].to_string())?.into_iter().filter(|(_, part)| !part.is_null());
    let mut labels: Map = known.map(|(key, part)| (format!("topology.nerc.mghpcc.org/{key}").into(), part)).collect();
    labels.set("osac.openshift.io/resource_class", node.get("resource_class").cloned().unwrap_or("".into()));
    Ok(Value::from(map! {
        "name" => name_of_agent_with(&macs, agents),
        "hostname" => &node["name"],
        "annotations" => map! { "osac.openshift.io/host_uuid" => &node["id"] },
        "labels" => labels,
    }))
}

fn role_metadata(role_path: &str) -> Result {
    let candidates = ["osac.yaml", "osac.yml"].map(|name| Path::new(role_path).join("meta").join(name));
    let path = candidates
        .iter()
        .find(|path| files::is_file(path))
        .ok_or_else(|| error(format!("{role_path} has no meta/osac.yaml")))?;
    let text = files::read_text(path).map_err(error)?;
    match yaml::parse_data(&text).map_err(error)?.pop() {
        Some(metadata @ Value::Map(_)) => Ok(metadata),
        _ => Err(error(format!("{} must hold a map", path.display()))),
    }
}

fn camel_cased(map: &Map) -> Value {
    const KNOWN: [&str; 6] = ["memoryGiB", "bootDisk", "sizeGiB", "sourceType", "sourceRef", "runStrategy"];
    let mut renamed = Map::new();
    for (key, item) in map {
        let snake = key.to_string();
        let camel =
            KNOWN.into_iter().find(|camel| snake.contains('_') && camel.to_lowercase() == snake.replace('_', ""));
        let key = camel.map_or_else(|| key.clone(), Value::from);
        renamed.insert(key, item.as_map().map_or_else(|| item.clone(), camel_cased));
    }
    renamed.into()
}
