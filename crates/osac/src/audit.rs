//! Which claims have outlived their owner.

use std::net::IpAddr;

use rackwright_ansible::modules::Result;
use rackwright_clients::Gate;
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_core::Environment;
use serde::Serialize;

use crate::claims::{Ledger, Registry};
use crate::hub::metallb::held_by;
use crate::hub::{HYPERSHIFT_API, ORDER_LABEL, OSAC_API};

const MOST_CONFLICTS: usize = 50;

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

pub struct Audit {
    hub: Cluster,
    /// Where MetalLB's Services are.
    remote: Cluster,
    netris: Option<Netris>,
    /// The user's word that the site has no Netris, so that none need be asked.
    lacks_netris: bool,
    registries: [Registry; 2],
}

impl Audit {
    pub fn new(environment: &Environment, gate: &Gate, namespace: &str, lacks_netris: bool) -> Result<Self> {
        let hub = Cluster::connect(&Credentials::default(), environment, gate, None)?;
        let remote = environment
            .first(&["OSAC_REMOTE_CLUSTER_KUBECONFIG"])
            .map_or(Ok(hub.clone()), |path| Cluster::apart(&path.into(), gate, None))?;
        let netris = environment
            .first(&["NETRIS_CONTROLLER_URL"])
            .map(|_| Netris::connect(&Controller::from_environment(environment), gate, None))
            .transpose()?
            .map(|netris| netris.always_fresh());
        let of_nico = environment.first(&["NVIDIA_BMM_IP_REGISTRY_NAMESPACE"]).unwrap_or(namespace.to_owned());
        Ok(Self {
            registries: [Registry::own(&hub, namespace)?, Registry::of_nico(&hub, &of_nico)?],
            hub,
            remote,
            netris,
            lacks_netris,
        })
    }

    pub fn claims(&self, frees_orphans: bool) -> Result<Vec<Claim>> {
        Ok(self
            .registries
            .iter()
            .map(|registry| self.of_registry(registry, frees_orphans))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The registry is read before the owners, so a claim that is made meanwhile can only make the write conflict.
    fn of_registry(&self, registry: &Registry, frees_orphans: bool) -> Result<Vec<Claim>> {
        for _ in 0..MOST_CONFLICTS {
            let entries = registry.read()?;
            let mut claims = entries
                .ledger
                .iter()
                .map(|(address, holder)| self.judge(*address, holder))
                .collect::<Result<Vec<_>>>()?;
            claims
                .iter_mut()
                .filter(|claim| frees_orphans && claim.standing == Standing::Orphan)
                .for_each(|claim| claim.standing = Standing::Freed);
            let kept: Ledger = claims
                .iter()
                .filter(|claim| claim.standing != Standing::Freed)
                .map(|claim| (claim.address, claim.holder.clone()))
                .collect();
            match registry
                .diff("orphans", &entries, &kept)
                .iter()
                .try_for_each(|(_, amendment)| registry.write(&Gate::new(false).permit_upkeep(), amendment))
            {
                Err(failure) if failure.fault().is_some_and(|fault| fault.calls_for_a_fresh_look()) => {}
                written => return written.map(|()| claims),
            }
        }
        Err("the registry kept changing, so nothing was freed".into())
    }

    fn judge(&self, address: IpAddr, holder: &str) -> Result<Claim> {
        let (kind, name, may_be_in_netris) = match holder.split('/').collect::<Vec<_>>()[..] {
            [cluster] => ("clusterorder", cluster, false),
            ["cluster", name, _] => ("clusterorder", name, true),
            [kind, name, _] => (kind, name, true),
            _ => return Err(format!("{address} is claimed by {holder:?}, which names no owner").into()),
        };
        let owners = self.hub.find(OSAC_API, kind, None)?.map(|all| all.list(&Selector::named(name))).transpose()?;
        let (standing, reason) = match owners {
            Some(owners) if !owners.is_empty() => (Standing::Held, None),
            // The older PublicIP kind may have been removed as a whole.
            None if kind != "publicip" => {
                return Err(format!("{} does not serve the kind {kind}, so it is not the hub", self.hub.url()).into());
            }
            _ => {
                let of_cluster =
                    if kind == "clusterorder" && !may_be_in_netris { self.cluster_of(name)? } else { None };
                let user =
                    of_cluster.map_or_else(|| self.user_of(address, may_be_in_netris), |found| Ok(Some(found)))?;
                (if user.is_some() { Standing::Kept } else { Standing::Orphan }, user)
            }
        };
        Ok(Claim { address, holder: holder.to_owned(), standing, reason })
    }

    /// On NICo it is the guest's own MetalLB that uses the address.
    fn cluster_of(&self, order: &str) -> Result<Option<String>> {
        let Some(all) = self.hub.find(HYPERSHIFT_API, "HostedCluster", None)? else { return Ok(None) };
        let left = all.list(&Selector::label_is(ORDER_LABEL, order)?)?.pop();
        Ok(left.map(|hosted| format!("the HostedCluster {} is still there", hosted["metadata"]["name"])))
    }

    fn user_of(&self, address: IpAddr, may_be_in_netris: bool) -> Result<Option<String>> {
        let services = self
            .remote
            .collection("v1", "Service", None)?
            .list(&Selector::label_is("osac.openshift.io/managed-by", "osac-fulfillment")?)?;
        if let Some(service) = services.iter().find(|service| held_by(service) == Some(address)) {
            return Ok(Some(format!(
                "the Service {}/{} has the address",
                service["metadata"]["namespace"], service["metadata"]["name"]
            )));
        }
        if !may_be_in_netris {
            return Ok(None);
        }
        let Some(netris) = &self.netris else {
            let advice = "Netris was not asked: set NETRIS_CONTROLLER_URL, or pass --no-netris if the site has none";
            return Ok((!self.lacks_netris).then(|| advice.to_owned()));
        };
        let rule = netris
            .nat_rules()?
            .into_iter()
            .find(|(_, rule)| rule.uses(address))
            .map(|(_, rule)| format!("the NAT rule {} uses the address", rule.name));
        let reservation = netris
            .public_subnets()?
            .into_iter()
            .find(|subnet| subnet.is_reservation() && subnet.prefix.contains(&address));
        Ok(rule.or(reservation.map(|subnet| format!("Netris has it reserved as {}", subnet.name))))
    }
}
