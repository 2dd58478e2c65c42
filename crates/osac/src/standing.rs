//! Which claims have outlived their owner.

use std::net::IpAddr;

use rackwright_ansible::modules::Result;
use rackwright_clients::Gate;
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_core::Environment;
use serde::Serialize;

use crate::claims::{Ledger, Registry};
use crate::hub::HYPERSHIFT_API;
use crate::hub::metallb::held_by;
use crate::keys::{MANAGED_BY_LABEL, MANAGER, ORDER_LABEL, OSAC_API};
use crate::names;
use crate::owner::Owner;
use crate::site::Site;

#[derive(Serialize)]
pub struct Claim {
    pub address: IpAddr,
    pub holder: String,
    pub standing: Standing,
    /// Why it is kept.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Held,
    Orphan,
    /// Its owner is gone, and its address may still be in use.
    Kept,
    Freed,
}

pub struct Claims {
    hub: Cluster,
    /// Where MetalLB's Services are.
    remote: Cluster,
    netris: Option<Netris>,
    /// The user's word that the site has no Netris, so that none need be asked.
    lacks_netris: bool,
    registries: [Registry; 2],
}

impl Claims {
    pub fn new(environment: &Environment, gate: &Gate, namespace: &str, lacks_netris: bool) -> Result<Self> {
        let site = Site::of(environment);
        let hub = Cluster::connect(&Credentials::default(), environment, gate, None)?;
        let remote = match site.remote_kubeconfig() {
            Some(path) => Cluster::apart(&path.into(), gate, None)?,
            None => hub.clone(),
        };
        let mut netris = None;
        if site.has_netris() {
            netris = Some(Netris::connect(&Controller::from_environment(environment), gate, None)?.always_fresh());
        }
        let of_nico = site.nico_registry_namespace().unwrap_or(namespace.to_owned());
        let registries = [Registry::own(&hub, namespace)?, Registry::of_nico(&hub, &of_nico)?];
        Ok(Self { hub, remote, netris, lacks_netris, registries })
    }

    /// A registry is read before the owners, so a claim that is made meanwhile can only make the write conflict.
    pub fn claims(&self, frees_orphans: bool) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for registry in &self.registries {
            claims.extend(registry.keep_up(|ledger| self.judge_all(ledger, frees_orphans))?);
        }
        Ok(claims)
    }

    /// The claims that stay, and the standing of each.
    fn judge_all(&self, ledger: &Ledger, frees_orphans: bool) -> Result<(Ledger, Vec<Claim>)> {
        let mut staying = Vec::new();
        let mut claims = Vec::new();
        for (address, holder) in ledger.claims() {
            let mut claim = self.judge(address, holder)?;
            if frees_orphans && claim.standing == Standing::Orphan {
                claim.standing = Standing::Freed;
            } else {
                staying.push((address, holder.clone()));
            }
            claims.push(claim);
        }
        Ok((staying.into_iter().collect(), claims))
    }

    fn judge(&self, address: IpAddr, holder: &Owner) -> Result<Claim> {
        let claim = |standing, reason| Claim { address, holder: holder.to_string(), standing, reason };
        let is_of_nico = holder.kind.is_empty();
        if is_of_nico && !holder.purpose.is_empty() {
            return Err(format!("{address} is claimed by {:?}, which names no owner", holder.to_string()).into());
        }
        let kind = if is_of_nico { "ClusterOrder" } else { holder.api_kind() };
        if self.exists(kind, holder)? {
            return Ok(claim(Standing::Held, None));
        }
        let mut user = if is_of_nico { self.cluster_of(&holder.name)? } else { None };
        if user.is_none() {
            user = self.service_with(address)?;
        }
        if user.is_none() && !is_of_nico {
            user = self.use_in_netris(address)?;
        }
        Ok(claim(if user.is_some() { Standing::Kept } else { Standing::Orphan }, user))
    }

    /// A claim without a namespace is held by a resource of its name in any.
    fn exists(&self, kind: &str, holder: &Owner) -> Result<bool> {
        let selector = match names::id_in(&holder.name) {
            Some(id) => Selector::label_is(&format!("osac.openshift.io/{}-uuid", kind.to_lowercase()), id)?,
            None => Selector::named(&holder.name),
        };
        match self.hub.find(OSAC_API, kind, holder.namespace.as_deref())? {
            Some(all) => Ok(!all.list(&selector)?.is_empty()),
            // The older PublicIP kind may have been removed as a whole.
            None if kind == "PublicIP" => Ok(false),
            None => Err(format!("{} does not serve the kind {kind}, so it is not the hub", self.hub.url()).into()),
        }
    }

    /// On NICo it is the guest's own MetalLB that uses the address.
    fn cluster_of(&self, order: &str) -> Result<Option<String>> {
        let Some(all) = self.hub.find(HYPERSHIFT_API, "HostedCluster", None)? else { return Ok(None) };
        let left = all.list(&Selector::label_is(ORDER_LABEL, order)?)?.pop();
        Ok(left.map(|hosted| format!("the HostedCluster {} is still there", hosted["metadata"]["name"])))
    }

    fn service_with(&self, address: IpAddr) -> Result<Option<String>> {
        let managed = Selector::label_is(MANAGED_BY_LABEL, MANAGER)?;
        let services = self.remote.collection("v1", "Service", None)?.list(&managed)?;
        let holder = services.iter().find(|service| held_by(service) == Some(address));
        let metadata = holder.map(|service| &service["metadata"]);
        Ok(metadata.map(|own| format!("the Service {}/{} has the address", own["namespace"], own["name"])))
    }

    fn use_in_netris(&self, address: IpAddr) -> Result<Option<String>> {
        let Some(netris) = &self.netris else {
            let advice = "Netris was not asked: set NETRIS_CONTROLLER_URL, or pass --no-netris if the site has none";
            return Ok((!self.lacks_netris).then(|| advice.to_owned()));
        };
        if let Some((_, rule)) = netris.nat_rules()?.iter().find(|(_, rule)| rule.uses(address)) {
            return Ok(Some(format!("the NAT rule {} uses the address", rule.name)));
        }
        let subnets = netris.public_subnets()?;
        let reservation = subnets.iter().find(|subnet| subnet.is_reservation() && subnet.prefix.contains(&address));
        Ok(reservation.map(|subnet| format!("Netris has it reserved as {}", subnet.name)))
    }
}
