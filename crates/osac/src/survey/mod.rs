//! The whole site, read once. `audit` and `trace` decide from a [`Survey`], with no client in reach.
//!
//! The controllers are read before the hub. An object is only ever made for a resource that exists, so a resource that
//! is made meanwhile cannot look gone. `holdings` then says whose each object is.

mod fabric;
mod guests;
mod holdings;
mod hub;
mod metallb;
mod nico;
mod reach;
mod records;
mod resource;
mod settings;
mod signs;
mod target;
mod unread;

use rackwright_ansible::modules::Result;
use rackwright_clients::cache;
use rackwright_core::runtime;

pub use self::fabric::{ByName, Fabric, Ipam, gateways_of};
pub use self::guests::{Guests, ingress_vip_in_guest};
pub use self::holdings::{Holder, Holding, Holdings};
pub use self::hub::{ApiService, Hub, list};
pub use self::metallb::MetalLb;
pub use self::nico::NicoSite;
pub use self::reach::Reach;
pub use self::records::{Records, cluster_names, listed_cluster_records, open_zone};
pub use self::resource::{Resource, reference_to};
pub use self::settings::Settings;
pub use self::signs::{Object, Stored};
pub use self::target::Target;
pub use self::unread::{Unread, Unreadable};
use crate::backend::Backend;
use crate::claims::{Ledger, Registry};

/// A part that is `None` does not exist on this site, or is named in `unread`.
pub struct Survey {
    pub settings: Settings,
    pub ledger: Option<Ledger>,
    pub nico_ledger: Option<Ledger>,
    pub fabric: Option<Fabric>,
    pub nico: Option<NicoSite>,
    pub metallb: Option<MetalLb>,
    pub records: Option<Records>,
    pub hub: Hub,
    pub unread: Unreadable,
}

impl Survey {
    pub fn read(reach: &Reach<'_>) -> Self {
        cache::outdate_reads();
        let settings = Settings::of(reach.environment);
        let unread = Unreadable::default();
        let mut survey = Self {
            ledger: None,
            nico_ledger: None,
            fabric: None,
            nico: None,
            metallb: None,
            records: None,
            hub: Hub::default(),
            settings,
            unread,
        };
        survey.read_controllers(reach);
        if let Some(cluster) = survey.unread.noting("the hub", reach.hub()) {
            survey.hub = Hub::read(&cluster, reach.namespace, &survey.settings, &survey.unread);
        }
        if let Some(records) = &mut survey.records {
            records.complete(&survey.hub, &survey.unread);
        }
        survey
    }

    /// For a repair, which must not act on a part of the truth.
    pub fn read_whole(reach: &Reach<'_>) -> Result<Self> {
        let survey = Self::read(reach);
        match survey.unread.all().into_iter().find(|unread| unread.is_failure) {
            Some(Unread { what, why, .. }) => Err(format!("{what} could not be read: {why}").into()),
            None => Ok(survey),
        }
    }

    fn read_controllers(&mut self, reach: &Reach<'_>) {
        let Self { settings, unread, ledger, nico_ledger, fabric, nico, metallb, records, .. } = self;
        let read_ledger = || Registry::own(&reach.hub()?, &settings.registry_namespace)?.ledger();
        let read_nico_ledger = || Registry::of_nico(&reach.hub()?, &settings.nico_registry_namespace)?.ledger();
        let read_fabric = || reach.netris(settings)?.map(|netris| Fabric::read(netris, settings, unread)).transpose();
        runtime::side_by_side(vec![
            Box::new(|| *ledger = unread.noting("the address claims", read_ledger())),
            Box::new(|| *nico_ledger = unread.noting("NICo's address claims", read_nico_ledger())),
            Box::new(|| *fabric = unread.noting("Netris", read_fabric()).flatten()),
            Box::new(|| *nico = unread.noting("NICo", NicoSite::read(reach, settings)).flatten()),
            Box::new(|| *metallb = unread.noting("MetalLB", MetalLb::read(reach, settings))),
            Box::new(|| *records = unread.noting("the DNS zone", Records::read(reach, settings, unread)).flatten()),
        ]);
    }

    /// On a site with both controllers, what a cluster has outranks the setting.
    pub fn backend_of(&self, order: &Resource) -> Backend {
        let name = order.name();
        if self.nico.as_ref().is_some_and(|nico| !nico.instances_of(name).is_empty()) {
            return Backend::Nico;
        }
        let has_rule = |fabric: &Fabric| !fabric.rules.named(&format!("{name}-api-dnat")).is_empty();
        if self.fabric.as_ref().is_some_and(has_rule) { Backend::Netris } else { self.settings.backend }
    }

    /// The operator publishes a cluster whose workers it supplies, through ExternalIPs and attachments of their own.
    pub fn is_supplied(&self, order: &Resource, holdings: &Holdings<'_>) -> bool {
        let has_node_sets = order.spec()["nodeRequests"].listed().iter().any(|request| request["nodeSet"].truthy());
        has_node_sets && self.backend_of(order) == Backend::Netris && holdings.in_use(order, "api").is_none()
    }

    pub fn holdings(&self) -> Holdings<'_> {
        let mut objects = Vec::new();
        if let Some(fabric) = &self.fabric {
            objects.extend(signs::in_netris(fabric, &self.hub));
        }
        if let Some(nico) = &self.nico {
            objects.extend(signs::in_nico(nico));
        }
        if let Some(metallb) = &self.metallb {
            objects.extend(signs::in_metallb(metallb));
        }
        objects.extend(self.ledger.iter().flat_map(|ledger| signs::in_ledger(ledger, Stored::Claim)));
        objects.extend(self.nico_ledger.iter().flat_map(|ledger| signs::in_ledger(ledger, Stored::NicoClaim)));
        if let Some(records) = &self.records {
            let mut pools = self.fabric.as_ref().map(Fabric::public_networks).unwrap_or_default();
            pools.extend(self.settings.nico_ingress);
            pools.extend(self.hub.all("ExternalIPPool").iter().flat_map(Resource::cidrs));
            objects.extend(signs::in_zone(records, &pools));
        }
        Holdings::of(objects, &self.hub)
    }
}
