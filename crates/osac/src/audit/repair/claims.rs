//! Claiming the addresses that are in use already.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::Map;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::audit::addresses;
use crate::audit::finding::Repair;
use crate::claims::{Ledger, Registry};
use crate::owner::Owner;
use crate::survey::{Reach, Settings, Survey};

/// Claims the addresses that these resources use, as `audit` finds them at that moment. One that is shared is left.
#[derive(Deserialize, JsonSchema)]
pub struct Unclaimed {
    /// Each as `kind/namespace/name`.
    resources: Vec<String>,
    /// For credentials that may not list every namespace.
    namespace: Option<String>,
}

pub fn claim_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Unclaimed = call.parse()?;
    let environment = call.environment();
    let reach = Reach::of(call, &environment, wanted.namespace.as_deref());
    let settings = Settings::of(&environment);
    let own = Registry::own(&reach.hub()?, &settings.registry_namespace)?;
    own.revise(call, "in use", |ledger| wanted.added_to(ledger, &reach, false))?;
    if settings.nico_site.is_some() {
        let of_nico = Registry::of_nico(&reach.hub()?, &settings.nico_registry_namespace)?;
        of_nico.revise(call, "in use", |ledger| wanted.added_to(ledger, &reach, true))?;
    }
    Ok(Map::new())
}

impl Unclaimed {
    /// The site is read after the ledger, so a job that claims meanwhile makes our write conflict.
    fn added_to(&self, ledger: &Ledger, reach: &Reach<'_>, for_nico: bool) -> Result<Ledger> {
        let survey = Survey::read_whole(reach)?;
        let holdings = survey.holdings();
        let shared = addresses::shared(&survey, &holdings);
        let mut claims: Vec<_> = ledger.claims().map(|(address, holder)| (address, holder.clone())).collect();
        for finding in addresses::unclaimed(&survey, &holdings, &shared) {
            let (Some(address), Some(Repair::Claim { holder, is_of_nico })) = (finding.address, finding.repair) else {
                continue;
            };
            if is_of_nico == for_nico && self.resources.contains(&finding.resource) {
                claims.push((address, if for_nico { Owner::parse(&holder.name) } else { holder }));
            }
        }
        Ok(claims.into_iter().collect())
    }
}
