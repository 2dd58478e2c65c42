//! The Services and pools that OSAC keeps for MetalLB.

use std::collections::BTreeMap;

use rackwright_ansible::modules::Result;
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::Value;

use super::hub::list;
use super::reach::Reach;
use super::settings::Settings;
use crate::hub::metallb::{METALLB_API, METALLB_NAMESPACE};
use crate::keys::{MANAGED_BY_LABEL, MANAGER};

pub struct MetalLb {
    /// By name. An attached one may be in any namespace.
    pub services: BTreeMap<String, Vec<Value>>,
    /// By name.
    pub pools: BTreeMap<String, Value>,
}

impl MetalLb {
    pub fn read(reach: &Reach<'_>, settings: &Settings) -> Result<Self> {
        let remote = reach.remote(settings)?;
        let name_of = |object: &Value| object["metadata"]["name"].to_string();
        let mut services: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for service in list(&remote, ("v1", "Service"), None, &Selector::label_is(MANAGED_BY_LABEL, MANAGER)?)? {
            services.entry(name_of(&service)).or_default().push(service);
        }
        let pools = list(&remote, (METALLB_API, "IPAddressPool"), Some(METALLB_NAMESPACE), &Selector::default())?;
        Ok(Self { services, pools: pools.into_iter().map(|pool| (name_of(&pool), pool)).collect() })
    }

    pub fn services_named(&self, name: &str) -> &[Value] {
        self.services.get(name).map_or(&[], Vec::as_slice)
    }
}
