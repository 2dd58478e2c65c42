//! A live Netris controller, as a site file has it.

use rackwright_clients::netris::ipam::{ALLOCATIONS, SUBNETS, VPCS};
use rackwright_clients::netris::vnet::{SERVERS, VNETS};
use rackwright_clients::netris::{ACLS, CLUSTER_TEMPLATES, L4LB, Netris, SERVER_CLUSTERS, id_of};
use rackwright_clients::{Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, MapExt, Value, json, map};

use crate::site;

pub fn capture(environment: &Environment, gate: &Gate) -> Result<site::Netris> {
    let netris = Netris::connect(&rackwright_clients::netris::Controller::from_environment(environment), gate, None)?;
    let with_id = |objects: Vec<Value>, key: &'static str| {
        objects.into_iter().filter_map(move |object| Some((id_of(&object[key])?, object["name"].to_string(), object)))
    };
    let vpcs = with_id(netris.list(VPCS)?, "id").map(|(id, name, vpc)| site::Vpc {
        id,
        name,
        system: vpc["isSystem"].truthy(),
        default: vpc["isDefault"].truthy(),
        tenant_id: id_of(&vpc["adminTenant"]),
    });
    let vpcs: Vec<_> = vpcs.collect();
    let (mut allocations, mut subnets, mut acls) = (Vec::new(), Vec::new(), indexmap::IndexMap::new());
    for vpc in &vpcs {
        let described = |node: Value| {
            let [name, purpose, description] =
                ["name", "purpose", "description"].map(|key| node[key].as_str().unwrap_or_default().to_owned());
            let (prefix, site_ids) = (
                parse_network(&node["prefix"].to_string())?,
                Some(node["sites"].listed().iter().filter_map(id_of).collect()),
            );
            Some(site::Subnet {
                name,
                prefix,
                purpose,
                description,
                vpc_id: Some(vpc.id),
                site_ids,
                hosts: Vec::new(),
                settings: Map::new(),
            })
        };
        allocations.extend(netris.ipam_nodes(ALLOCATIONS, vpc.id)?.into_iter().filter_map(described));
        subnets.extend(netris.ipam_nodes(SUBNETS, vpc.id)?.into_iter().filter_map(described));
        acls.extend(netris.list(&format!("{ACLS}?filterByVpc={}", vpc.id))?.into_iter().map(|acl| (id_of(&acl), acl)));
    }
    for pool in netris.public_subnets()?.iter().filter(|subnet| subnet.is_nat_pool()) {
        let hosts = netris.hosts(pool)?;
        subnets
            .iter_mut()
            .filter(|subnet| subnet.prefix == pool.prefix)
            .for_each(|subnet| subnet.hosts = hosts.clone());
    }
    let clusters = with_id(netris.list(SERVER_CLUSTERS)?, "vpc").map(|(vpc_id, name, cluster)| site::ServerCluster {
        name,
        vpc_id,
        template_id: id_of(&cluster["srvClusterTemplate"]),
        servers: cluster["servers"].listed().iter().map(|server| server["name"].to_string()).collect(),
        tags: cluster["tags"].listed().iter().map(Value::to_string).collect(),
    });
    let rules = netris.nat_rules()?.into_iter().map(|(_, rule)| {
        let mut body = rule.body().as_map().cloned().unwrap_or_default();
        body.set("snatToPool", rule.snat_to.map(|pool| pool.to_string()));
        body.into()
    });
    let servers = with_id(netris.list(SERVERS)?, "id").map(|(id, name, _)| {
        Ok(site::Server { name, ports: netris.ports_of(id)?.iter().map(|port| port["port"].to_string()).collect() })
    });
    let servers: Vec<_> = servers.collect::<Result<_>>()?;
    let vnets = with_id(netris.list(VNETS)?, "id").map(|(id, name, _)| {
        let vnet = netris.get(VNETS, id)?;
        let ports = vnet["ports"]
            .listed()
            .iter()
            .map(|port| format!("{}@{}", port["port"], port.get("switchName").unwrap_or(&port["switch"]["name"])))
            .collect();
        Ok(site::Vnet {
            name,
            vpc_id: id_of(&vnet["vpc"]),
            ports,
            gateways: vnet["gateways"]
                .listed()
                .iter()
                .filter_map(|gateway| gateway["prefix"].to_string().parse().ok())
                .collect(),
            settings: map! { "state" => &vnet["state"], "vlan" => &vnet["vlan"], "gateways" => &vnet["gateways"] },
        })
    });
    Ok(site::Netris {
        username: "netris".into(),
        password: "lab-only-password".into(),
        site_id: netris.site_id(),
        management_vpc_id: environment
            .first(&["NETRIS_MGMT_VPC_ID"])
            .and_then(|id| id.parse().ok())
            .unwrap_or_default(),
        acl_policy: netris.default_acl_policy().ok(),
        tenant_id: netris.tenant().ok().as_ref().and_then(id_of).unwrap_or(1),
        resource_classes: environment
            .first(&["NETRIS_RESOURCE_CLASS_MAP"])
            .and_then(|text| json::parse(&text).ok()?.as_map().cloned())
            .unwrap_or_default(),
        cluster_templates: netris.list(CLUSTER_TEMPLATES)?,
        vpcs,
        allocations,
        subnets,
        acls: acls.into_values().collect(),
        server_clusters: clusters.collect(),
        nat_rules: rules.collect(),
        load_balancers: netris
            .list(L4LB)?
            .iter()
            .map(|it| {
                map! { "name" => &it["name"], "ip" => &it["ip"], "port" => &it["port"], "site" => &it["site"] }.into()
            })
            .collect(),
        vnets: vnets.collect::<Result<_>>()?,
        servers,
        behaviour: site::Behaviour { tolerate_osac_bodies: true, ..site::Behaviour::default() },
    })
}
