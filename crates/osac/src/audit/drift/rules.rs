//! A NAT rule against the one that is wanted.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use rackwright_clients::netris::nat::{ANY_PORT, Rule};

use super::comparison::Comparison;
use crate::survey::Fabric;

/// What is `None` cannot be told, and is not compared.
pub struct WantedRule {
    pub name: String,
    pub public: Option<IpAddr>,
    pub vpc: Option<i64>,
    pub shape: Shape,
}

pub enum Shape {
    /// TCP, from this public port.
    Port {
        public_port: u16,
        target: Option<IpAddr>,
        target_port: Option<u16>,
    },
    /// Every protocol and port.
    Whole {
        target: Option<IpAddr>,
    },
    WayOut {
        source: Option<IpNet>,
    },
}

impl WantedRule {
    /// With what cannot be told taken from `now`.
    fn beside(&self, now: &Rule) -> Rule {
        let anywhere = Some(Ipv4Net::default().into());
        let public = self.public.map(IpNet::from).or(now.public());
        let target_or = |target: Option<IpAddr>| target.map(IpNet::from).or(now.target);
        let whole = Rule {
            action: "DNAT".into(),
            state: "enabled".into(),
            protocol: "all".into(),
            vpc: self.vpc.unwrap_or(now.vpc),
            source: anywhere,
            source_port: ANY_PORT.into(),
            destination: public,
            destination_port: ANY_PORT.into(),
            name: now.name.clone(),
            site: now.site,
            comment: now.comment.clone(),
            ..Rule::default()
        };
        match self.shape {
            Shape::Whole { target } => Rule { target: target_or(target), ..whole },
            Shape::Port { public_port, target, target_port } => Rule {
                protocol: "tcp".into(),
                destination_port: public_port.to_string(),
                target: target_or(target),
                target_port: target_port.map_or(now.target_port.clone(), |port| port.to_string()),
                ..whole
            },
            Shape::WayOut { source } => Rule {
                action: "SNAT".into(),
                source: source.or(now.source),
                destination: anywhere,
                snat_to: public.or(Some(IpAddr::from(Ipv4Addr::UNSPECIFIED).into())),
                ..whole
            },
        }
    }
}

impl Comparison<'_> {
    pub fn rule(&mut self, fabric: &Fabric, wanted: &WantedRule) {
        let object = format!("the NAT rule {}", wanted.name);
        let found = fabric.rules.named(&wanted.name);
        let Some(now) = found.first().map(|stored| &stored.rule) else { return self.missing(&object, wanted.public) };
        let address = wanted.public.or(now.public().map(|public| public.addr()));
        if now.site != fabric.site_id() {
            let detail = format!("{object} is on site {}, not {}. Rename or remove it", now.site, fabric.site_id());
            return self.needs_a_person(address, detail);
        }
        if found.len() > 1 {
            self.repairable(address, format!("{object} is there {} times", found.len()));
        }
        let (kept, narrowings) = wanted.beside(now).narrowed_like(now);
        self.fields(&object, address, now.summary(), kept.summary());
        if !narrowings.is_empty() {
            let advice = "A job keeps that. To undo it, delete the rule in Netris first";
            self.for_the_job(address, format!("{object} was narrowed by hand: {}. {advice}", narrowings.join("; ")));
        }
    }
}
