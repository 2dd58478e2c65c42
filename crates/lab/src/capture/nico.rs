//! A live NICo site, as a site file has it. Boot scripts and user data are left out.

use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_clients::{Error, Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::{Map, Value};

use crate::site;

const KEPT: &str = "id name status labels networkVirtualizationType vpcId vpc1Id vpc2Id ipBlockId prefix prefixLength instanceTypeId interfaces";
/// A tenant is not told how many machines are free.
const MACHINES_OF_EACH_TYPE: usize = 1000;

pub fn capture(environment: &Environment, gate: &Gate) -> Result<site::Nico> {
    let (api, setting) =
        (Api::from_environment(environment), |name: &str| environment.first(&[&format!("NVIDIA_BMM_{name}")]));
    let (nico, site_id) = (Nico::connect(&api, gate, None)?, setting("SITE_ID").unwrap_or_default());
    let reduced = |object: Value| {
        Value::from(KEPT.split(' ').filter_map(|key| Some((key.into(), object.get(key)?.clone()))).collect::<Map>())
    };
    let list = |kind: Kind| {
        Ok::<_, Error>(nico.list(kind, &[("siteId", (&site_id).into())])?.into_iter().map(reduced).collect::<Vec<_>>())
    };
    Ok(site::Nico {
        machines: list(Kind::InstanceType)?
            .iter()
            .map(|kind| (kind["name"].to_string(), MACHINES_OF_EACH_TYPE))
            .collect(),
        objects: Kind::ALL.into_iter().map(|kind| Ok((kind.route().to_owned(), list(kind)?))).collect::<Result<_>>()?,
        org: api.org,
        path_prefix: api.path_prefix,
        client_id: "osac".into(),
        client_secret: "lab-only-client-secret".into(),
        site_id,
        tenant_id: setting("TENANT_ID").unwrap_or_default(),
        management_vpc_id: setting("MGMT_VPC_ID"),
        ingress_cidr: setting("INGRESS_CIDR")
            .and_then(|cidr| cidr.parse().ok())
            .ok_or_else(|| Error::permanent("set NVIDIA_BMM_INGRESS_CIDR to a CIDR"))?,
        ip_block: site::IpBlock {
            id: setting("DEFAULT_IP_BLOCK_ID").unwrap_or_default(),
            prefix: ipnet::Ipv4Net::new_assert([10, 0, 0, 0].into(), 8),
        },
        clock_speed: 0.0,
        behaviour: site::NicoBehaviour::default(),
    })
}
