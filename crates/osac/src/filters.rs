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
    strict("osac.service.next_available_ip", "allocated_ips", |c| {
        let network = parse_network(c.input_str()?).ok_or_else(|| error(format!("{:?} is not a network", c.input)))?;
        let used: HashSet<String> = c.templar.iterate(c.need("allocated_ips")?)?.iter().map(Value::to_string).collect();
        let mut hosts =
            host_numbers(network).filter_map(|number| from_number(number, network.addr())).map(|host| host.to_string());
        hosts
            .find(|host| !used.contains(host))
            .map(Value::from)
            .ok_or_else(|| error(format!("No available IPs in {network}")))
    }),
    strict("osac.service.agent_mgmt_ip", "mgmt_interface_name", |c| {
        let name = c.need("mgmt_interface_name")?;
        let address = interfaces(&c.input)
            .filter(|nic| &nic["name"] == name)
            .find_map(|nic| nic["ipV4Addresses"].as_list()?.first()?.as_str());
        Ok(address.and_then(|address| address.split('/').next()).into())
    }),
    strict("osac.service.agent_vpc_interfaces", "interface_names", |c| {
        let names = c.templar.iterate(c.need("interface_names")?)?;
        let wanted = interfaces(&c.input).filter(|nic| names.contains(&nic["name"]));
        Ok(wanted.map(|nic| map! { "name" => &nic["name"], "macAddress" => &nic["macAddress"] }).collect())
    }),
    strict("osac.service.mac_to_agent_name osac.esi.mac_to_agent_name", "agents", |c| {
        Ok(agent_with(&c.items()?, c.need("agents")?))
    }),
    strict("osac.service.json_pointer_escape", "", |c| Ok(c.input_str()?.replace('~', "~0").replace('/', "~1").into())),
    strict("osac.service.to_temp_file", "suffix prefix dir", |c| {
        let dir = c.get("dir").map_or_else(std::env::temp_dir, |dir| dir.to_string().into());
        let file = tempfile::Builder::new()
            .prefix(&c.text_or("prefix", "tmp"))
            .suffix(&c.text_or("suffix", ""))
            .tempfile_in(dir);
        let (mut file, path) = file.map_err(error)?.keep().map_err(error)?;
        file.write_all(c.input_str()?.as_bytes()).map_err(error)?;
        Ok(path.as_path().into())
    }),
    strict("osac.esi.extract_esi_location", "", |c| location(c.input_str()?).map(Value::from)),
    strict("osac.esi.get_agent_metadata", "agents", |c| {
        c.items()?.iter().map(|node| agent_metadata(node, c.need("agents")?)).collect()
    }),
    strict("osac.esi.ironic_node_to_osac_host", "", |c| {
        let fields = [
            ("name", "name"),
            ("host_type", "resource_class"),
            ("power_state", "power_state"),
            ("target_power_state", "target_power_state"),
        ];
        let host = fields
            .iter()
            .map(|(to, from)| Some((Value::from(*to), c.input.get(from)?.clone())))
            .collect::<Option<Map>>();
        host.map(Value::from).ok_or_else(|| c.expected("an Ironic node"))
    }),
    strict("osac.templates.template_spec_defaults", "", |c| {
        Ok(camel_cased(&role_metadata(c.input_str()?)?["spec_defaults"].as_map().cloned().unwrap_or_default()))
    }),
    strict("osac.templates.template_validate_params", "role_path", validated_parameters),
];

fn interfaces(agent: &Value) -> impl Iterator<Item = &Value> {
    agent["status"]["inventory"]["interfaces"].as_list().into_iter().flatten()
}

fn agent_with(macs: &[Value], agents: &Value) -> Value {
    let agent = agents
        .as_list()
        .into_iter()
        .flatten()
        .find(|agent| interfaces(agent).any(|nic| macs.contains(&nic["macAddress"])));
    agent.map(|agent| &agent["metadata"]["name"]).into()
}

fn location(node_name: &str) -> Result<Map> {
    let name = node_name.to_lowercase();
    let found =
        Pattern::new(r"^moc-r(?<row>\d+)p(?<pod>[a-z])c(?<cabinet>\d+)u(?<u>\d+)(?:-s(?<slot>.*))?")?.search(&name)?;
    let parts = found.map(|found| {
        ["cabinet", "pod", "row", "slot", "u"].map(|part| (part.into(), found.name(part).map(|it| it.as_str()).into()))
    });
    Ok(parts.into_iter().flatten().collect())
}

fn agent_metadata(node: &Value, agents: &Value) -> Result {
    let macs: Vec<_> =
        node["ports"].listed().iter().map(|port| port["address"].clone()).filter(Value::truthy).collect();
    let known = location(&node["name"].to_string())?.into_iter().filter(|(_, part)| !part.is_null());
    let mut labels: Map = known.map(|(key, part)| (format!("topology.nerc.mghpcc.org/{key}").into(), part)).collect();
    labels.set("osac.openshift.io/resource_class", node.get("resource_class").cloned().unwrap_or("".into()));
    let annotations = map! { "osac.openshift.io/host_uuid" => &node["id"] };
    Ok(map! { "name" => agent_with(&macs, agents), "hostname" => &node["name"], "annotations" => annotations, "labels" => labels }.into())
}

fn role_metadata(role_path: &str) -> Result {
    let candidates = ["osac.yaml", "osac.yml"].map(|name| Path::new(role_path).join("meta").join(name));
    let path = candidates
        .iter()
        .find(|path| files::is_file(path))
        .ok_or_else(|| error(format!("{role_path} has no meta/osac.yaml")))?;
    let metadata = yaml::parse_data(&files::read_text(path).map_err(error)?).map_err(error)?.pop();
    metadata
        .filter(|metadata| metadata.as_map().is_some())
        .ok_or_else(|| error(format!("{} must hold a map", path.display())))
}

fn camel_cased(map: &Map) -> Value {
    const KNOWN: [&str; 6] = ["memoryGiB", "bootDisk", "sizeGiB", "sourceType", "sourceRef", "runStrategy"];
    let renamed = map.iter().map(|(key, item)| {
        let snake = key.to_string();
        let camel =
            KNOWN.into_iter().find(|camel| snake.contains('_') && camel.to_lowercase() == snake.replace('_', ""));
        (camel.map_or_else(|| key.clone(), Value::from), item.as_map().map_or_else(|| item.clone(), camel_cased))
    });
    renamed.collect::<Map>().into()
}

fn validated_parameters(call: &FunctionCall<'_>) -> Result {
    let declared = role_metadata(&call.text("role_path")?)?["parameters"].listed();
    let declared = || declared.iter().filter(|parameter| parameter["name"].truthy());
    let mut merged: Map = declared()
        .filter_map(|parameter| Some((parameter["name"].clone(), parameter.get("default")?.clone())))
        .collect();
    merged.extend(call.input_map()?.clone());
    for parameter in declared() {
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
