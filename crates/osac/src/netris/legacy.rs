//! What older releases of OSAC made for a cluster.

use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::nat::{RULES, Rule};
use rackwright_clients::netris::{L4LB, Netris, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

/// Removes load balancers and NAT rules by name from our site.
#[derive(Deserialize, JsonSchema)]
pub struct Legacy {
    load_balancers: Vec<String>,
    nat_rules: Vec<String>,
}

struct Leftovers<'a> {
    netris: &'a Netris,
    names: Legacy,
}

pub fn netris_legacy_access(call: &ModuleCall<'_>) -> Result<Map> {
    converge(call, &Leftovers { netris: &super::connect(call)?, names: call.parse()? }).map(|_| Map::new())
}

impl Resource for Leftovers<'_> {
    type State = [Vec<Value>; 2];
    type Step = (&'static str, i64);

    fn observe(&self) -> Result<Self::State> {
        Ok([self.netris.list(L4LB)?, self.netris.list(RULES)?])
    }

    fn diff(&self, [balancers, rules]: &Self::State) -> Result<Vec<(Change, Self::Step)>> {
        let is_on_site = |object: &Value| {
            ["site", "siteId", "siteID"]
                .iter()
                .find_map(|key| id_of(&object[*key]))
                .is_none_or(|site| site == self.netris.site_id())
        };
        let mut steps = Vec::new();
        for (kind, path, names, objects) in [
            ("load balancer", L4LB, &self.names.load_balancers, balancers),
            ("NAT rule", RULES, &self.names.nat_rules, rules),
        ] {
            for object in
                objects.iter().filter(|object| names.contains(&object["name"].to_string()) && is_on_site(object))
            {
                let before = if path == RULES {
                    Rule::read(object).summary()
                } else {
                    map! { "ip" => &object["ip"], "port" => &object["port"] }.into()
                };
                let change = Change::between(kind, &object["name"].to_string(), self.netris.url(), before, Value::Null);
                steps.extend(change.zip(id_of(object).map(|id| (path, id))));
            }
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, (path, id): &Self::Step) -> Result<()> {
        Ok(self.netris.delete(permit, path, *id)?)
    }
}
