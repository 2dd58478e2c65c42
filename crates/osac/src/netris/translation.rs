//! A NAT rule as a task asks for it.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use rackwright_ansible::modules::Result;
use rackwright_clients::netris::nat::{ANY_PORT, Rule};
use rackwright_core::value::{Value, coerce};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ownership::Named;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Translation {
    pub name: String,
    comment: String,
    /// The VPC that the target or source is in.
    vpc_id: Option<i64>,
    public_address: Option<String>,
    /// Makes it a DNAT rule to this address.
    target: Option<Value>,
    /// Makes it an SNAT rule from this network.
    source: Option<String>,
    /// With a port the rule is for TCP; without, for every protocol.
    public_port: Option<u16>,
    /// Default: the public port.
    target_port: Option<Value>,
}

impl Translation {
    pub fn named(&self) -> Named {
        Named { name: self.name.clone(), comment: self.comment.clone() }
    }

    pub fn under(&self, other: &Named) -> Self {
        Self { name: other.name.clone(), comment: other.comment.clone(), ..self.clone() }
    }

    pub fn on(&self, public: IpAddr) -> Self {
        Self { public_address: Some(public.to_string()), ..self.clone() }
    }

    /// In a dry run the target may not exist yet. The rule is then planned with a stand-in, and shown without it.
    pub fn unknown_target(&self) -> Option<Value> {
        self.target.as_ref()?.waits_on().map(Value::unknown)
    }

    pub fn rule(&self, site: i64) -> Result<Rule> {
        let anywhere = Some(Ipv4Net::default().into());
        let public = self.address("public address", self.public_address.as_deref().unwrap_or_default())?;
        // A rule without a VPC would land in the Default one, with no error.
        let vpc = self.vpc_id.filter(|id| *id != 0).ok_or_else(|| format!("the rule {} has no VPC", self.name))?;
        let rule = Rule {
            name: self.name.clone(),
            action: "DNAT".into(),
            state: "enabled".into(),
            protocol: if self.public_port.is_some() { "tcp" } else { "all" }.into(),
            site,
            vpc,
            source: anywhere,
            source_port: ANY_PORT.into(),
            destination: Some(public),
            destination_port: self.public_port.map_or(ANY_PORT.into(), |port| port.to_string()),
            comment: self.comment.clone(),
            ..Rule::default()
        };
        if let Some(source) = &self.source {
            let unusable = |_| format!("{source:?}, the source of {}, is not an IPv4 network", self.name);
            let source = Some(source.trim().parse::<Ipv4Net>().map_err(unusable)?.trunc().into());
            return Ok(Rule { action: "SNAT".into(), source, destination: anywhere, snat_to: Some(public), ..rule });
        }
        if self.unknown_target().is_some() {
            return Ok(Rule { target: Some(IpAddr::from(Ipv4Addr::UNSPECIFIED).into()), ..rule });
        }
        let port: Option<u16> = coerce::from_value(&self.target_port.clone().into())?;
        let target = self.address("target", &self.target.as_ref().map(Value::to_string).unwrap_or_default())?;
        let target_port = port.or(self.public_port).map(|port| port.to_string()).unwrap_or_default();
        Ok(Rule { target: Some(target), target_port, ..rule })
    }

    fn address(&self, what: &str, given: &str) -> std::result::Result<IpNet, String> {
        match given.trim().parse::<IpAddr>() {
            Ok(address @ IpAddr::V4(_)) => Ok(address.into()),
            Ok(address) => Err(format!("Netris NAT is IPv4 only, so {address} cannot be the {what} of {}", self.name)),
            Err(_) => Err(format!("{given:?}, the {what} of {}, is not an IP address", self.name)),
        }
    }
}
