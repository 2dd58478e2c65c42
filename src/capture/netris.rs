//! A live Netris controller, as a site file has it.

use indexmap::IndexMap;
use rackwright_clients::netris::ipam::{ALLOCATIONS, SUBNETS, VPCS};
use rackwright_clients::netris::nat::Rule;
use rackwright_clients::netris::vnet::{SERVERS, VNETS};
use rackwright_clients::netris::{ACLS, CLUSTER_TEMPLATES, Controller, L4LB, Netris, SERVER_CLUSTERS, id_of};
use rackwright_clients::{Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::json::Json;
use rackwright_core::value::{MapExt, Value};
use rackwright_lab::site;

type JsonMap = serde_json::Map<String, Json>;

pub fn capture(environment: &Environment, gate: &Gate) -> Result<site::Netris> {
    let netris = Netris::connect(&Controller::from_environment(environment), gate, None)?;
    let vpcs: Vec<site::Vpc> = netris.list(VPCS)?.iter().filter_map(vpc_from).collect();
    let mut allocations = Vec::new();
    let mut subnets = Vec::new();
    // By id, as a controller may list one under several VPCs.
    let mut acls = IndexMap::new();
    for vpc in &vpcs {
        let described = |node: &Value| subnet_from(node, vpc.id);
        allocations.extend(netris.ipam_nodes(ALLOCATIONS, vpc.id)?.iter().filter_map(described));
        subnets.extend(netris.ipam_nodes(SUBNETS, vpc.id)?.iter().filter_map(described));
        for acl in netris.list(&format!("{ACLS}?filterByVpc={}", vpc.id))? {
            acls.insert(id_of(&acl), acl.to_json());
        }
    }
    add_hosts_of_pools(&netris, &mut subnets)?;
    let management_vpc_id = environment.first(&["NETRIS_MGMT_VPC_ID"]).and_then(|id| id.parse().ok());
    let resource_classes =
        environment.first(&["NETRIS_RESOURCE_CLASS_MAP"]).and_then(|text| serde_json::from_str(&text).ok());
    Ok(site::Netris {
        username: "netris".into(),
        password: "lab-only-password".into(),
        site_id: netris.site_id(),
        management_vpc_id: management_vpc_id.unwrap_or_default(),
        resource_classes: resource_classes.unwrap_or_default(),
        vpcs,
        allocations,
        subnets,
        acls: acls.into_values().collect(),
        server_clusters: netris.list(SERVER_CLUSTERS)?.iter().filter_map(cluster_from).collect(),
        nat_rules: netris.nat_rules()?.iter().map(|(_, rule)| body_of(rule)).collect(),
        servers: servers(&netris)?,
        vnets: vnets(&netris)?,
        provisioning_vnet: environment.first(&["NETRIS_BM_PROVISIONING_VNET", "NETRIS_BM_PARKING_VNET"]),
        acl_policy: netris.default_acl_policy().ok(),
        tenant_id: netris.tenant().ok().as_ref().and_then(id_of).unwrap_or(1),
        cluster_templates: netris.list(CLUSTER_TEMPLATES)?.iter().map(Value::to_json).collect(),
        load_balancers: netris.list(L4LB)?.iter().map(load_balancer_from).collect(),
        behaviour: site::Behaviour { tolerate_osac_bodies: true, ..site::Behaviour::default() },
    })
}

/// A field that it lacks is null.
fn fields_of(object: &Value, keys: &[&str]) -> JsonMap {
    keys.iter().map(|key| ((*key).to_owned(), object[key].to_json())).collect()
}

fn vpc_from(vpc: &Value) -> Option<site::Vpc> {
    Some(site::Vpc {
        id: id_of(&vpc["id"])?,
        name: vpc["name"].to_string(),
        system: vpc["isSystem"].truthy(),
        default: vpc["isDefault"].truthy(),
        tenant_id: id_of(&vpc["adminTenant"]),
        vni: id_of(&vpc["vni"]),
    })
}

/// An allocation has the same fields.
fn subnet_from(node: &Value, vpc_id: i64) -> Option<site::Subnet> {
    let text = |key: &str| node[key].as_str().unwrap_or_default().to_owned();
    Some(site::Subnet {
        name: text("name"),
        prefix: parse_network(&node["prefix"].to_string())?,
        purpose: text("purpose"),
        description: text("description"),
        vpc_id: Some(vpc_id),
        site_ids: Some(node["sites"].listed().iter().filter_map(id_of).collect()),
        hosts: Vec::new(),
        settings: JsonMap::new(),
    })
}

fn add_hosts_of_pools(netris: &Netris, subnets: &mut [site::Subnet]) -> Result<()> {
    for pool in netris.public_subnets()?.iter().filter(|subnet| subnet.is_nat_pool()) {
        let hosts = netris.hosts(pool)?;
        for subnet in subnets.iter_mut().filter(|subnet| subnet.prefix == pool.prefix) {
            subnet.hosts = hosts.clone();
        }
    }
    Ok(())
}

fn cluster_from(cluster: &Value) -> Option<site::ServerCluster> {
    Some(site::ServerCluster {
        name: cluster["name"].to_string(),
        vpc_id: id_of(&cluster["vpc"])?,
        template_id: id_of(&cluster["srvClusterTemplate"]),
        servers: cluster["servers"].listed().iter().map(|server| server["name"].to_string()).collect(),
        tags: cluster["tags"].listed().iter().map(Value::to_string).collect(),
    })
}

fn load_balancer_from(balancer: &Value) -> Json {
    fields_of(balancer, &["name", "ip", "port", "site"]).into()
}

fn body_of(rule: &Rule) -> Json {
    let mut body = rule.body().as_map().cloned().unwrap_or_default();
    body.set("snatToPool", rule.snat_to.map(|pool| pool.to_string()));
    Value::from(body).to_json()
}

fn servers(netris: &Netris) -> Result<Vec<site::Server>> {
    let mut servers = Vec::new();
    for server in netris.list(SERVERS)? {
        let Some(id) = id_of(&server["id"]) else { continue };
        let ports = netris.ports_of(id)?.iter().map(|port| port["port"].to_string()).collect();
        servers.push(site::Server { name: server["name"].to_string(), ports, macs: IndexMap::new() });
    }
    Ok(servers)
}

fn vnets(netris: &Netris) -> Result<Vec<site::Vnet>> {
    let port_name = |port: &Value| {
        let server = port.get("switchName").unwrap_or(&port["switch"]["name"]);
        format!("{}@{server}", port["port"])
    };
    let prefix_of = |gateway: &Value| gateway["prefix"].to_string().parse().ok();
    let mut vnets = Vec::new();
    for listed in netris.list(VNETS)? {
        let Some(id) = id_of(&listed["id"]) else { continue };
        let vnet = netris.get(VNETS, id)?;
        vnets.push(site::Vnet {
            name: listed["name"].to_string(),
            vpc_id: id_of(&vnet["vpc"]),
            ports: vnet["ports"].listed().iter().map(port_name).collect(),
            gateways: vnet["gateways"].listed().iter().filter_map(prefix_of).collect(),
            settings: fields_of(&vnet, &["state", "vlan", "gateways"]),
        });
    }
    Ok(vnets)
}
