//! Each way in, from the outside to the hosts.

use std::cell::OnceCell;
use std::net::IpAddr;

use rackwright_clients::kubernetes::Selector;
use rackwright_clients::netris::id_of;
use rackwright_clients::nico::status_of;
use rackwright_core::value::Value;

use super::fabric::{Forwarding, InNetris};
use super::link::{Link, Path};
use crate::backend::Backend;
use crate::hub::ExternalIp;
use crate::hub::agents::AGENT_API;
use crate::hub::metallb::assigned;
use crate::hub::nmstate::addresses_in;
use crate::keys::{API_ENDPOINT, INGRESS_ENDPOINT, ORDER_LABEL};
use crate::owner::Owner;
use crate::survey::{
    Holder, Holding, Holdings, Reach, Resource, Stored, Survey, Target, cluster_names, ingress_vip_in_guest, list,
    reference_to,
};

pub struct Tracer<'a> {
    pub reach: &'a Reach<'a>,
    pub survey: &'a Survey,
    pub holdings: &'a Holdings<'a>,
    agents: OnceCell<Option<Vec<Value>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Api,
    InternalApi,
    Ingress,
}

impl<'a> Tracer<'a> {
    pub fn new(reach: &'a Reach<'a>, survey: &'a Survey, holdings: &'a Holdings<'a>) -> Self {
        Self { reach, survey, holdings, agents: OnceCell::new() }
    }

    fn list_beside_agents(&self, kind: &str) -> Option<Vec<Value>> {
        let namespace = Some(self.survey.settings.agent_namespace.as_str());
        let listed = self.reach.hub().and_then(|hub| list(&hub, (AGENT_API, kind), namespace, &Selector::default()));
        self.survey.unread.noting(&format!("the {kind}s"), listed)
    }

    pub fn agents(&self) -> &Option<Vec<Value>> {
        self.agents.get_or_init(|| self.list_beside_agents("Agent"))
    }

    pub fn clusters_with_host_at(&self, address: IpAddr) -> Vec<String> {
        let mut configs = self.list_beside_agents("NMStateConfig").unwrap_or_default();
        configs.retain(|config| addresses_in(config).contains(&address));
        configs.iter().map(|config| config["metadata"]["labels"][ORDER_LABEL].to_string()).collect()
    }

    fn netris(&self) -> Option<InNetris<'a>> {
        Some(InNetris { fabric: self.survey.fabric.as_ref()?, holdings: self.holdings })
    }

    pub fn cluster(&self, order: &Resource, sides: &[Side]) -> Vec<Path> {
        let path = |side: &Side| match side {
            Side::Ingress => Path::new(format!("The ingress of {}", order.reference()), self.ingress(order)),
            _ => Path::new(format!("The API of {}", order.reference()), self.api(order, *side)),
        };
        sides.iter().map(path).collect()
    }

    fn public_address(&self, resource: &Resource, purpose: &str) -> Option<IpAddr> {
        self.holdings.claimed(resource, purpose).or(self.holdings.in_use(resource, purpose))
    }

    /// The links from a cluster's name to its VIP, which on Netris pass a public address and NAT.
    fn way_to_vip(&self, order: &Resource, side: Side, forwardings: &[Forwarding]) -> Vec<Link> {
        let vip = forwardings.first().and_then(|forwarding| forwarding.target);
        if self.survey.backend_of(order) != Backend::Netris {
            return self.name(order, side, vip).into_iter().collect();
        }
        let public = self.public_address(order, if side == Side::Ingress { "ingress" } else { "api" });
        let public = public.or_else(|| self.answer_for(order, side));
        let mut links: Vec<Link> = self.name(order, side, public).into_iter().collect();
        match self.netris() {
            Some(netris) => links.extend(netris.forwarding(order, public, forwardings)),
            None => links.push(Link::new("NAT rule", "", None).unknown("Netris could not be read")),
        }
        links
    }

    fn name_of(&self, order: &Resource, side: Side) -> Option<String> {
        let names = cluster_names(order.name(), self.survey.settings.base_domain.as_deref()?);
        names.into_iter().nth(side as usize)
    }

    fn answer_for(&self, order: &Resource, side: Side) -> Option<IpAddr> {
        self.survey.records.as_ref()?.addresses_of(&self.name_of(order, side)?)?.first()?.parse().ok()
    }

    /// `None` on a site whose jobs set no records.
    fn name(&self, order: &Resource, side: Side, wanted: Option<IpAddr>) -> Option<Link> {
        let name = self.name_of(order, side)?;
        let link = Link::new("DNS name", &name, Some(order.reference()));
        let has_failed = || self.survey.unread.all().iter().any(|unread| unread.what.contains("DNS"));
        let Some(found) = self.survey.records.as_ref().and_then(|records| records.addresses_of(&name)) else {
            return has_failed().then(|| link.unknown("the zone could not be read"));
        };
        let answer = found.join(", ");
        Some(match wanted.map(|wanted| wanted.to_string()) {
            _ if found.is_empty() => link.broken("has no record"),
            Some(wanted) if wanted != answer => link.broken(format!("points at {answer}, not {wanted}")),
            _ => link.ok(format!("points at {answer}")),
        })
    }

    fn api(&self, order: &Resource, side: Side) -> Vec<Link> {
        let owner = Some(order.reference());
        let service = self.survey.hub.api_service(order);
        let annotated = order.address_in(API_ENDPOINT);
        let vip = service.as_ref().and_then(|service| service.address).or(annotated);
        let forwarding = Forwarding {
            rule: format!("{}-api-dnat", order.name()),
            port: Some(6443),
            target: vip,
            target_port: service.as_ref().and_then(|service| service.port),
            vpc: self.survey.fabric.as_ref().and_then(|fabric| fabric.management_vpc),
        };
        let mut links = self.way_to_vip(order, side, &[forwarding]);
        links.push(vip_link(order, vip, annotated));
        links.push(match service {
            None => Link::new("Service", "kube-apiserver", owner).unknown("the hub's Services could not be read"),
            Some(service) => {
                let link = Link::new("Service", &service.name, owner);
                match (service.exists, service.address) {
                    (false, _) => link.broken("does not exist"),
                    (true, None) => link.broken("has no load-balancer address"),
                    (true, Some(address)) => link.ok(format!("has {address}")),
                }
            }
        });
        links
    }

    fn ingress(&self, order: &Resource) -> Vec<Link> {
        let annotated = order.address_in(INGRESS_ENDPOINT);
        let in_guest = self.reach.hub().and_then(|hub| ingress_vip_in_guest(&hub, &self.survey.hub, order));
        let vip = in_guest.as_ref().ok().copied().flatten().or(annotated);
        let listed = self.survey.fabric.as_ref().and_then(|fabric| fabric.server_cluster(order.name()));
        let forwarding = |(protocol, port): (&str, u16)| Forwarding {
            rule: format!("{}-ingress-{protocol}-dnat", order.name()),
            port: Some(port),
            target: vip,
            target_port: Some(port),
            vpc: listed.and_then(|cluster| id_of(&cluster["vpc"])),
        };
        let mut links = self.way_to_vip(order, Side::Ingress, &[("https", 443), ("http", 80)].map(forwarding));
        links.push(vip_link(order, vip, annotated));
        let service = Link::new("Service", "openshift-ingress/external-ingress", Some(order.reference()));
        links.push(match in_guest {
            Ok(Some(address)) => service.ok(format!("has {address}, in the guest cluster")),
            Ok(None) => service.broken("does not exist in the guest cluster, or has no address"),
            Err(failure) => service.unknown(format!("the guest cluster could not be asked: {}", failure.message)),
        });
        links.extend(self.hosts(order, vip));
        links
    }

    fn hosts(&self, order: &Resource, vip: Option<IpAddr>) -> Vec<Link> {
        match (self.survey.backend_of(order), self.netris(), &self.survey.nico) {
            (Backend::Netris, Some(netris), _) => netris.hosts_of(order, vip, self.agents().as_deref()),
            (Backend::Nico, _, Some(nico)) => {
                let link = |name: &Value| Link::new("host", name, Some(order.reference()));
                let of_instance = |instance: &Value| match instance["status"].as_str() {
                    Some("Ready") => link(&instance["name"]).ok("is Ready in NICo"),
                    _ => link(&instance["name"]).broken(format!("is {} in NICo", status_of(instance))),
                };
                let links: Vec<Link> = nico.instances_of(order.name()).into_iter().map(of_instance).collect();
                if links.is_empty() {
                    vec![link(&"".into()).broken("NICo has no instance for the cluster")]
                } else {
                    links
                }
            }
            _ => Vec::new(),
        }
    }

    pub fn way_out(&self, resource: &Resource) -> Path {
        let public = match self.survey.hub.lender_to(resource) {
            Some(ip) => self.address_of(ip),
            None => self.public_address(resource, "snat"),
        };
        let links = self.netris().map(|netris| netris.way_out(resource, public)).unwrap_or_default();
        Path::new(format!("The way out of {}", resource.reference()), links)
    }

    fn address_of(&self, ip: &Resource) -> Option<IpAddr> {
        ip.allocated_address().or(self.holdings.in_use(ip, ExternalIp::PURPOSE))
    }

    /// An attachment, or a NAT gateway.
    pub fn borrower(&self, resource: &Resource) -> Path {
        if resource.owner.api_kind() == "NATGateway" {
            return self.way_out(resource);
        }
        let title = format!("The attachment {}", resource.reference());
        let Some(ip) = self.survey.hub.lender_to(resource) else {
            return Path::new(
                title,
                vec![Link::new("public address", "", None).broken("its ExternalIP does not exist")],
            );
        };
        let Some(netris) = self.netris().filter(|_| resource.strategy().as_deref() == Some("netris")) else {
            return Path::new(title, self.through_metallb(ip, true));
        };
        let target = Target::of(resource, &self.survey.hub, netris.fabric, self.holdings);
        let rule = self.holdings.rule_name_for(resource, "-dnat");
        let forwarding = Forwarding { rule, port: None, target: target.address, target_port: None, vpc: target.vpc };
        let mut links = netris.forwarding(ip, self.address_of(ip), &[forwarding]);
        if let Some((instance, subnet)) = target.instance {
            links.extend(netris.instance(instance, subnet, target.address));
        } else if let Some(order) = target.cluster.filter(|order| netris.fabric.server_cluster(order.name()).is_some())
            && target.vpc != netris.fabric.management_vpc
        {
            links.extend(self.hosts(order, target.address));
        }
        Path::new(title, links)
    }

    fn through_metallb(&self, ip: &Resource, is_attached: bool) -> Vec<Link> {
        let owner = Some(ip.reference());
        let address = self.address_of(ip);
        let public = Link::new("public address", address.map(|own| own.to_string()).unwrap_or_default(), owner.clone());
        let mut links =
            vec![if address.is_some() { public.ok("is the ExternalIP's") } else { public.broken("it has none") }];
        let Some(metallb) = &self.survey.metallb else { return links };
        for holding in self.holdings.of_resource(ip) {
            let Stored::Service { namespace, name } = &holding.object.stored else { continue };
            let mut named = metallb.services_named(name).iter();
            let Some(service) = named.find(|own| own["metadata"]["namespace"].as_str() == Some(namespace)) else {
                continue;
            };
            let link = Link::new("Service", &holding.object.name, owner.clone());
            links.push(match (assigned(service), service["spec"]["selector"]["vm.kubevirt.io/name"].as_str()) {
                (None, _) => link.broken("MetalLB has given it no address"),
                (Some(has), _) if Some(has) != address => link.broken(format!("has {has}")),
                (_, Some(vm)) => link.ok(format!("leads to the VM {vm}")),
                (_, None) if is_attached => link.broken("only parks the address"),
                (_, None) => link.ok("parks the address, which nothing is attached to"),
            });
        }
        if links.len() == 1 {
            links.push(Link::new("Service", "", owner).broken("no Service holds the address"));
        }
        links
    }

    pub fn unattached(&self, ip: &Resource) -> Path {
        let links = match self.netris().filter(|_| ip.strategy().as_deref() != Some("metallb-l2")) {
            Some(netris) if self.holdings.of_resource(ip).iter().all(|own| own.object.kind != "Service") => {
                let nothing = Link::new("NAT rule", "", None).broken("nothing is attached to the address");
                vec![netris.address(ip, self.address_of(ip)), nothing]
            }
            _ => self.through_metallb(ip, false),
        };
        Path::new(format!("The address of {}", ip.reference()), links)
    }

    /// For a resource that no traffic goes to by itself, or that is gone.
    pub fn objects_of(&self, owner: &Owner) -> Path {
        let reference = reference_to(owner);
        let own = self.holdings.left_by(owner);
        let link = |holding: &&Holding<'_>| {
            let link = Link::new(holding.object.kind, &holding.object.name, Some(reference.clone()));
            let place = holding.object.addresses.or(holding.object.network).map(|network| network.to_string());
            match holding.holder {
                Holder::Gone(_) => link.broken("its owner is gone"),
                _ => link.ok(place.unwrap_or_default()),
            }
        };
        Path::new(format!("What {reference} has"), own.iter().map(link).collect())
    }

    /// An address that no resource on the hub has.
    pub fn ownerless(&self, address: IpAddr) -> Path {
        let link = |holding: &&Holding<'_>| {
            let link = Link::new(holding.object.kind, &holding.object.name, holding.holder.reference());
            match holding.holder {
                Holder::Gone(_) => link.broken("its owner is gone"),
                Holder::Foreign => link.ok("is not OSAC's"),
                _ => link.unknown("whether its owner exists could not be read"),
            }
        };
        Path::new(format!("What is on {address}"), self.holdings.on(address).iter().map(link).collect())
    }

    pub fn idle_server(&self, name: &str) -> Option<Path> {
        self.survey.fabric.as_ref()?.client.server_id(name).ok()??;
        let link = Link::new("host", name, None).broken("is in no cluster, and is no instance's host");
        Some(Path::new(format!("The server {name}"), vec![link]))
    }
}

/// The operator reads the VIP from the annotation, for attachments to the cluster.
fn vip_link(order: &Resource, vip: Option<IpAddr>, annotated: Option<IpAddr>) -> Link {
    let link = Link::new("VIP", vip.map(|vip| vip.to_string()).unwrap_or_default(), Some(order.reference()));
    match annotated {
        None => link.broken("the order is not annotated with it"),
        Some(annotated) if Some(annotated) != vip => link.broken(format!("the order's annotation has {annotated}")),
        Some(_) => link.ok("is on the order"),
    }
}
