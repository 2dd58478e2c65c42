//! The links that are in Netris: the public address, NAT, V-Nets, ports and servers.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_clients::netris::nat::{ANY_PORT, Rule};
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{CLUSTER_TEMPLATES, id_of};
use rackwright_core::value::Value;

use super::acls;
use super::link::Link;
use crate::hub::agents::is_bound;
use crate::netris::ipam::prefix_of;
use crate::survey::{Fabric, Holder, Holding, Holdings, Resource, gateways_of};

const SERVER_LABEL: &str = "netris.server/name";

pub struct InNetris<'a> {
    pub fabric: &'a Fabric,
    pub holdings: &'a Holdings<'a>,
}

/// What a rule should do. What is `None` is not checked.
pub struct Forwarding {
    pub rule: String,
    pub port: Option<u16>,
    pub target: Option<IpAddr>,
    pub target_port: Option<u16>,
    pub vpc: Option<i64>,
}

impl Forwarding {
    fn is_taken_by(&self, rule: &Rule, public: IpAddr) -> bool {
        let ports = [ANY_PORT.to_owned(), self.port.unwrap_or_default().to_string()];
        rule.action == "DNAT" && rule.uses(public) && (self.port.is_none() || ports.contains(&rule.destination_port))
    }

    fn fault_of(&self, rule: &Rule, public: Option<IpAddr>) -> Option<String> {
        let shown = rule.summary();
        let wanted_port = self.target_port.map(|port| port.to_string());
        if rule.state != "enabled" {
            Some(format!("is {}", rule.state))
        } else if let Some(public) = public.filter(|public| !self.is_taken_by(rule, *public)) {
            let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
            Some(format!("listens on {}, not {public}{port}", shown["public"]))
        } else if let Some(target) = self.target.filter(|target| rule.target != Some((*target).into())) {
            Some(format!("leads to {}, not {target}", shown["target"]))
        } else if let Some(port) = wanted_port.filter(|port| !rule.target_port.is_empty() && *port != rule.target_port)
        {
            Some(format!("leads to {}, not to port {port}", shown["target"]))
        } else {
            self.vpc.filter(|vpc| *vpc != rule.vpc).map(|vpc| format!("leads into VPC {}, not {vpc}", rule.vpc))
        }
    }
}

impl InNetris<'_> {
    fn owner_of(&self, kind: &str, name: &str, address: Option<IpAddr>) -> Option<String> {
        let on_it = self.holdings.on(address?);
        on_it.iter().find(|own| own.object.kind == kind && own.object.name == name)?.holder.reference()
    }

    pub fn address(&self, holder: &Resource, public: Option<IpAddr>) -> Link {
        let owner = Some(holder.reference());
        let Some(public) = public else { return Link::new("public address", "", owner).broken("it has none") };
        let link = Link::new("public address", public, owner.clone());
        let mut on_it = self.holdings.on(public);
        on_it.retain(|own| !own.object.is_record());
        let is_rival = |own: &&&Holding<'_>| match &own.holder {
            Holder::Foreign => !own.object.is_outbound(),
            other => !own.purpose.is_empty() && other.reference() != owner,
        };
        if let Some(rival) = on_it.iter().find(is_rival) {
            let name = rival.holder.reference().unwrap_or("something that is not OSAC's".into());
            return link.broken(format!("is shared with {name}, by {}", rival.object.described()));
        }
        link.ok(if on_it.iter().any(|own| own.object.is_claim()) { "is claimed" } else { "is in use, without a claim" })
    }

    /// The address, each rule, and the ACLs.
    pub fn forwarding(&self, holder: &Resource, public: Option<IpAddr>, forwardings: &[Forwarding]) -> Vec<Link> {
        let mut links = vec![self.address(holder, public)];
        links.extend(forwardings.iter().map(|forwarding| self.rule(public, forwarding)));
        links.extend(
            forwardings.first().map(|first| acls::link(self.fabric, self.holdings, public, first.target, first.port)),
        );
        links
    }

    /// The rule of that name. Without one, whatever else serves the address and port.
    fn rule(&self, public: Option<IpAddr>, wanted: &Forwarding) -> Link {
        let serves = |rule: &&Rule| public.is_some_and(|public| wanted.is_taken_by(rule, public));
        let named = self.fabric.rules.named(&wanted.rule).first().map(|stored| &stored.rule);
        let Some(rule) = named.or_else(|| self.fabric.rules.all().map(|stored| &stored.rule).find(serves)) else {
            let missing = || Link::new("NAT rule", &wanted.rule, None).broken("does not exist");
            return self.balancer(public, wanted).unwrap_or_else(missing);
        };
        let owner = self.owner_of("NAT rule", &rule.name, rule.public().map(|public| public.addr()));
        let link = Link::new("NAT rule", &rule.name, owner);
        if let Some(fault) = wanted.fault_of(rule, public) {
            return link.broken(fault);
        }
        let shown = rule.summary();
        let only_from =
            rule.source.filter(|source| source.prefix_len() > 0).map(|source| format!(", only from {source}"));
        link.ok(format!("{} -> {}{}", shown["public"], shown["target"], only_from.unwrap_or_default()))
    }

    /// Older releases of OSAC made these instead of rules.
    fn balancer(&self, public: Option<IpAddr>, wanted: &Forwarding) -> Option<Link> {
        let serves = |balancer: &&Value| {
            balancer["ip"].to_string().parse().ok() == public
                && balancer["port"].as_int() == wanted.port.map(i128::from)
        };
        let balancer = self.fabric.balancers.iter().find(serves)?;
        let name = balancer["name"].to_string();
        let link = Link::new("load balancer", &name, self.owner_of("load balancer", &name, public));
        Some(link.ok(format!("listens on {}:{}", balancer["ip"], balancer["port"])))
    }

    pub fn way_out(&self, resource: &Resource, public: Option<IpAddr>) -> Vec<Link> {
        let name = self.holdings.rule_name_for(resource, "-snat");
        let link = Link::new("NAT rule", &name, Some(resource.reference()));
        let Some(rule) = self.fabric.rules.named(&name).first().map(|stored| &stored.rule) else {
            return vec![link.broken("does not exist")];
        };
        let shown = rule.summary();
        vec![match public {
            _ if rule.state != "enabled" => link.broken(format!("is {}", rule.state)),
            Some(public) if !rule.uses(public) => link.broken(format!("leaves by {}, not {public}", shown["public"])),
            _ => link.ok(format!("{} leaves by {}", shown["source"], shown["public"])),
        }]
    }

    /// A cluster's V-Net, and each server with its port.
    pub fn hosts_of(&self, order: &Resource, vip: Option<IpAddr>, agents: Option<&[Value]>) -> Vec<Link> {
        let owner = Some(order.reference());
        let Some(cluster) = self.fabric.server_cluster(order.name()) else {
            return vec![Link::new("server cluster", order.name(), owner).broken("does not exist")];
        };
        let link = Link::new("server cluster", order.name(), owner.clone());
        let mut links = vec![match cluster["status"]["label"].as_str() {
            Some("Active") | None => link.ok(format!("is in VPC {}", Value::from(id_of(&cluster["vpc"])))),
            Some(status) => link.broken(format!("is {status}")),
        }];
        let servers: Vec<String> =
            cluster["servers"].listed().iter().map(|server| server["name"].to_string()).collect();
        let gateways = gateways_of(cluster);
        let around_vip = gateways.iter().find(|(_, gateway)| vip.is_none_or(|vip| gateway.contains(&vip)));
        if let Some((name, gateway)) = around_vip.or(gateways.first()) {
            links.push(self.vnet(name, &[*gateway], vip, &owner));
            let planned = self.planned_ports(cluster, name);
            links.extend(servers.iter().map(|server| self.port(name, server, &planned, &owner)));
        }
        links.extend(servers.iter().map(|server| host(server, agents, &owner)));
        if servers.is_empty() && order.spec()["nodeRequests"].truthy() {
            links.push(Link::new("host", "", owner).broken("the server cluster has no server"));
        }
        links
    }

    /// A bare-metal instance's V-Net, port and server.
    pub fn instance(&self, instance: &Resource, subnet: Option<&Resource>, address: Option<IpAddr>) -> Vec<Link> {
        let Some(subnet) = subnet else {
            return vec![Link::new("V-Net", "", None).broken("its Subnet does not exist")];
        };
        let name = &self.holdings.name_for(subnet);
        let Some(listed) = self.fabric.vnets.named(name).first() else {
            return vec![Link::new("V-Net", name, Some(subnet.reference())).broken("does not exist")];
        };
        let gateways: Vec<IpNet> = listed["gateways"].listed().iter().filter_map(prefix_of).collect();
        let given = ["externalHostName", "externalHostID"].iter().find_map(|key| instance.spec()[*key].as_str());
        let server = given.and_then(|given| given.rsplit('/').next()).unwrap_or(instance.name());
        let owner = Some(instance.reference());
        vec![
            self.vnet(name, &gateways, address, &Some(subnet.reference())),
            self.port(name, server, &[], &owner),
            Link::new("host", server, owner).ok(address.map(|address| format!("has {address}")).unwrap_or_default()),
        ]
    }

    fn vnet(&self, name: &str, gateways: &[IpNet], inside: Option<IpAddr>, owner: &Option<String>) -> Link {
        let link = Link::new("V-Net", name, owner.clone());
        let state = self.fabric.vnets.named(name).first().and_then(|vnet| vnet["state"].as_str());
        let shown = gateways.iter().map(IpNet::to_string).collect::<Vec<_>>().join(", ");
        match (state, inside) {
            (Some(state), _) if !state.eq_ignore_ascii_case("active") => link.broken(format!("is {state}")),
            (_, Some(inside)) if !gateways.iter().any(|gateway| gateway.contains(&inside)) => {
                link.broken(format!("has the gateway {shown}, and {inside} is outside its network"))
            }
            _ => link.ok(format!("has the gateway {shown}")),
        }
    }

    /// The ports that a server cluster's template puts into one of its V-Nets.
    fn planned_ports(&self, cluster: &Value, vnet: &str) -> Vec<Value> {
        let templates = self.fabric.client.list(CLUSTER_TEMPLATES).unwrap_or_default();
        let template = templates.iter().find(|own| id_of(own) == id_of(&cluster["srvClusterTemplate"]));
        let entries = template.map(|template| template["vnets"].listed()).unwrap_or_default();
        let entry = entries.iter().find(|entry| vnet == format!("{}-{}", cluster["name"], entry["postfix"]));
        entry.map(|entry| entry["serverNics"].listed()).unwrap_or_default()
    }

    fn port(&self, vnet: &str, server: &str, planned: &[Value], owner: &Option<String>) -> Link {
        let link = |port: &str| Link::new("port", format!("{port}@{server}"), owner.clone());
        let planned = planned.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        let Some(id) = self.fabric.vnets.named(vnet).first().and_then(id_of) else {
            return link(&planned).ok(format!("is in {vnet}, by the server cluster's template"));
        };
        let ports = match self.fabric.client.get(VNETS, id) {
            Ok(whole) => whole["ports"].listed(),
            Err(error) => return link(&planned).unknown(error),
        };
        let is_of_server =
            |port: &&Value| port.get("switchName").unwrap_or(&port["switch"]["name"]).as_str() == Some(server);
        match ports.iter().find(is_of_server) {
            Some(port) => link(&port["port"].to_string()).ok(format!("is in {vnet}")),
            None => link(&planned).broken(format!("no port of the server is in {vnet}")),
        }
    }
}

fn host(server: &str, agents: Option<&[Value]>, owner: &Option<String>) -> Link {
    let link = Link::new("host", server, owner.clone());
    let Some(agents) = agents else { return link.unknown("the Agents could not be read") };
    let Some(agent) = agents.iter().find(|agent| agent["metadata"]["labels"][SERVER_LABEL].as_str() == Some(server))
    else {
        return link.unknown(format!("no Agent has the label {SERVER_LABEL}={server}"));
    };
    let name = &agent["metadata"]["name"];
    if !agent["spec"]["approved"].truthy() {
        link.broken(format!("its Agent {name} is not approved"))
    } else if !is_bound(agent) {
        link.broken(format!("its Agent {name} is no node of the cluster"))
    } else {
        link.ok(format!("its Agent {name} is a node"))
    }
}
