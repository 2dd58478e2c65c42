//! A server cluster's V-Nets and servers, as they are or as its template will make them.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_clients::netris::id_of;
use rackwright_core::value::Value;

/// What Netris has of one cluster's V-Nets.
pub struct Layout<'a> {
    pub name: &'a str,
    pub cluster: Option<&'a Value>,
    pub template: Option<&'a Value>,
    /// The hosts' data interfaces.
    pub interfaces: &'a [Value],
    /// Addresses that are meant to be in the hosts' network, the surest first.
    pub landmarks: &'a [IpAddr],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gateway {
    Fixed(IpNet),
    /// Netris will take the cluster's subnet from this allocation.
    Within(IpNet),
    /// Netris has none.
    Unset,
}

pub fn template_among(templates: &[Value], id: Option<i64>) -> Result<&Value> {
    let found = templates.iter().find(|template| id_of(template) == id);
    let id = id.unwrap_or_default();
    Ok(found.ok_or_else(|| format!("Netris has no server cluster template {id}. Check NETRIS_RESOURCE_CLASS_MAP"))?)
}

/// The names of the servers that no other server cluster can have.
pub fn dedicated_servers(cluster: &Value) -> impl Iterator<Item = String> {
    let servers = cluster["servers"].listed().into_iter();
    servers.filter(|server| !server["shared"].truthy()).map(|server| server["name"].to_string())
}

impl Gateway {
    pub fn to_value(self, cluster: &str) -> Value {
        match self {
            Self::Fixed(gateway) => gateway.to_string().into(),
            Self::Within(_) => Value::unknown(format!("the subnet that Netris gives {cluster}")),
            Self::Unset => Value::Null,
        }
    }
}

impl Layout<'_> {
    /// The one that is `given`, else that of the V-Net with the hosts' data interface, else the only one, else the one
    /// with a landmark. It never guesses.
    pub fn gateway(&self, given: Option<IpNet>) -> Result<Gateway> {
        let vnets = self.vnets()?;
        let all: Vec<Gateway> = vnets.iter().flat_map(|(_, gateways)| gateways.clone()).collect();
        let refuse = |why: String| {
            let describe = |(name, gateways): &(String, Vec<Gateway>)| match gateways.first() {
                Some(Gateway::Fixed(gateway)) => format!("{name} ({gateway})"),
                Some(Gateway::Within(allocation)) => format!("{name} (in {allocation})"),
                _ => format!("{name} (no gateway)"),
            };
            let choices: Vec<String> = vnets.iter().map(describe).collect();
            Err(format!("{why}. Its V-Nets are {}. Check netris_template_ipv4_gateway", choices.join(", ")).into())
        };
        let candidates = match &self.vnets_of_interfaces()[..] {
            [name] => match vnets.iter().find(|(own, _)| own == name) {
                Some((_, gateways)) => gateways.clone(),
                None if given.is_some() => all.clone(),
                None => return refuse(format!("the server cluster {} has no V-Net {name}", self.name)),
            },
            _ => all.clone(),
        };
        if let Some(given) = given {
            let may_be_given = |gateway: &Gateway| match gateway {
                Gateway::Within(allocation) => allocation.contains(&given),
                other => *other == Gateway::Fixed(given),
            };
            if candidates.is_empty() || candidates.iter().any(may_be_given) {
                return Ok(Gateway::Fixed(given));
            }
            return refuse(format!("the server cluster {} has no gateway {given} for its hosts", self.name));
        }
        let around = |address: &IpAddr| {
            candidates.iter().copied().find(|own| matches!(own, Gateway::Fixed(gateway) if gateway.contains(address)))
        };
        match (&candidates[..], self.landmarks.iter().find_map(around)) {
            (&[only], _) | (_, Some(only)) => Ok(only),
            _ if all.is_empty() => Ok(Gateway::Unset),
            _ => refuse(format!("which gateway the hosts of {} use cannot be told", self.name)),
        }
    }

    fn planned_vnets(&self) -> Vec<(String, Value)> {
        let entries = self.template.map(|template| template["vnets"].listed()).unwrap_or_default();
        entries.into_iter().map(|entry| (format!("{}-{}", self.name, entry["postfix"]), entry)).collect()
    }

    fn vnets_of_interfaces(&self) -> Vec<String> {
        let has_interface =
            |entry: &Value| entry["serverNics"].listed().iter().any(|nic| self.interfaces.contains(nic));
        self.planned_vnets().into_iter().filter(|(_, entry)| has_interface(entry)).map(|(name, _)| name).collect()
    }

    /// Each V-Net's name and IPv4 gateways: as they are, or as the template will make them.
    fn vnets(&self) -> Result<Vec<(String, Vec<Gateway>)>> {
        let made = self.cluster.map(|cluster| cluster["resources"]["vnets"].listed()).unwrap_or_default();
        let fixed = |prefix: &Value| prefix.as_str()?.trim().parse().ok();
        if !made.is_empty() {
            let gateways = |vnet: &Value| {
                vnet["ipv4Gateways"]
                    .listed()
                    .iter()
                    .filter_map(|own| fixed(&own["prefix"]))
                    .map(Gateway::Fixed)
                    .collect()
            };
            return Ok(made.iter().map(|vnet| (vnet["name"].to_string(), gateways(vnet))).collect());
        }
        let mut vnets = Vec::new();
        for (name, entry) in self.planned_vnets() {
            let planned = &entry["ipv4Gateway"];
            let gateway = fixed(planned).map(Gateway::Fixed).or(fixed(&planned["allocation"]).map(Gateway::Within));
            if gateway.is_none() && planned.truthy() && self.cluster.is_none() {
                return Err(format!("the template gives {name} the gateway {planned}, which is not supported").into());
            }
            vnets.push((name, gateway.into_iter().collect()));
        }
        Ok(vnets)
    }
}
