//! A live NICo site, as a site file has it. Boot scripts and user data are left out.

use std::net::Ipv4Addr;

use indexmap::IndexMap;
use ipnet::Ipv4Net;
use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_clients::{Error, Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::Value;
use rackwright_lab::site;

const KEPT: &str = "id name status labels networkVirtualizationType vpcId vpc1Id vpc2Id ipBlockId prefix \
                    prefixLength instanceTypeId interfaces";
/// A tenant is not told how many machines are free.
const MACHINES_OF_EACH_TYPE: usize = 1000;
/// The real one is not read.
const IP_BLOCK: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8);

pub fn capture(environment: &Environment, gate: &Gate) -> Result<site::Nico> {
    let setting = |name: &str| environment.first(&[&format!("NVIDIA_BMM_{name}")]);
    let api = Api::from_environment(environment);
    let nico = Nico::connect(&api, gate, None)?;
    let site_id = setting("SITE_ID").unwrap_or_default();
    let list = |kind: Kind| nico.list(kind, &[("siteId", (&site_id).into())]);

    let types = list(Kind::InstanceType)?;
    let machines = types.iter().map(|own| (own["name"].to_string(), MACHINES_OF_EACH_TYPE)).collect();
    let mut objects = IndexMap::new();
    for kind in Kind::ALL {
        objects.insert(kind.route().to_owned(), list(kind)?.iter().map(reduced).collect());
    }
    let Some(ingress_cidr) = setting("INGRESS_CIDR").and_then(|cidr| cidr.parse().ok()) else {
        return Err(Error::permanent("set NVIDIA_BMM_INGRESS_CIDR to a CIDR"));
    };
    Ok(site::Nico {
        org: api.org,
        path_prefix: api.path_prefix,
        client_id: "osac".into(),
        client_secret: "lab-only-client-secret".into(),
        site_id,
        tenant_id: setting("TENANT_ID").unwrap_or_default(),
        management_vpc_id: setting("MGMT_VPC_ID"),
        ingress_cidr,
        ip_block: site::IpBlock { id: setting("DEFAULT_IP_BLOCK_ID").unwrap_or_default(), prefix: IP_BLOCK },
        machines,
        objects,
        clock_speed: 0.0,
        behaviour: site::NicoBehaviour::default(),
    })
}

fn reduced(object: &Value) -> serde_json::Value {
    KEPT.split(' ').filter_map(|key| Some((key, object.get(key)?.to_json()))).collect()
}
