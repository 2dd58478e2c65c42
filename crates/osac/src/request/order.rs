//! What a ClusterOrder asks for.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, Value, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster_name::ClusterName;
use super::workers;
use crate::backend::Backend;
use crate::claims::Registry;
use crate::hub::HYPERSHIFT_API;
use crate::keys::ORDER_LABEL;
use crate::namesakes::Namesakes;
use crate::owner::Owner;

/// Checks a ClusterOrder, and gives its working `namespace`, `node_requests`, `node_pools`, `parameters` and `owner`.
/// `is_ours` is false in the removal of an order whose name another namespace's has. `is_supplied` tells that the
/// operator supplies its workers, and `has_pull_secret` that it keeps the HostedCluster's pull secret.
#[derive(Deserialize, JsonSchema)]
pub struct Order {
    /// With `absent`, nothing that only creation needs can fail.
    #[serde(default)]
    state: Presence,
    order: Value,
    /// The cluster's. Default: the order's.
    name: Option<String>,
    /// Default: the one that is labelled for the order.
    namespace: Option<String>,
    /// Default: the order's.
    node_requests: Option<Value>,
    /// The values of `spec.templateID` to accept, without `osac.templates.`. Default: any.
    templates: Option<Vec<String>>,
    /// As `NETWORK_STEPS_COLLECTION`. If it is given, it must provide hosts, unless the operator does.
    backend: Option<String>,
    /// The same, for a role that does not need its hosts.
    any_backend: Option<String>,
    /// Where the address claims are. Without it, orders of the same name are not looked for.
    registry_namespace: Option<String>,
}

pub fn order_info(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Order = call.parse()?;
    let order = &wanted.order;
    if !workers::has_node_sets(wanted.entries()) {
        wanted.check_backend()?;
    }
    // Of the backends, Netris assumes the least about an order of the same name.
    let backend = wanted.backend.as_deref().map_or(Backend::Netris, Backend::named);
    let is_an_order = matches!(order["kind"].as_str(), None | Some("ClusterOrder"));
    let name = order["metadata"]["name"].as_str().filter(|_| is_an_order);
    let name = name.ok_or("give a ClusterOrder, as --resource or as osac_job_vars.resource")?;
    let labelled = Selector::label_is(ORDER_LABEL, name)?;
    wanted.check_template()?;

    let cluster = wanted.name.as_deref().unwrap_or(name);
    let owner = Owner::new(Owner::CLUSTER, order["metadata"]["namespace"].as_str(), cluster);
    let mut is_ours = true;
    if let Some(registry_namespace) = &wanted.registry_namespace {
        let orders = Namesakes::of(call, &owner)?;
        is_ours = ClusterName { owner: &owner, backend, registry_namespace }.check(call, wanted.state, &orders)?;
    }
    let namespace = wanted.working_namespace(call, name, &labelled)?;
    let mut result = map! {
        "namespace" => &namespace,
        "owner" => owner.to_string(),
        "is_ours" => is_ours,
        "has_pull_secret" => wanted.has_pull_secret(call, &namespace, cluster)?,
        "parameters" => if wanted.state == Presence::Present { parameters_of(order)? } else { Map::new().into() },
    };
    result.extend(wanted.workers(call, &namespace, &owner)?);
    Ok(result)
}

impl Order {
    fn check_backend(&self) -> Result<()> {
        let Some(given) = &self.backend else { return Ok(()) };
        let reason = match Backend::named(given) {
            backend if backend.provides_hosts() => return Ok(()),
            Backend::OpenStack => ", as it needs OpenStack",
            Backend::Agentless => ", as it needs switch configuration",
            _ => "",
        };
        let advice = "set NETWORK_STEPS_COLLECTION or network_steps_collection to netris.steps, nico.steps or ci.steps";
        Err(format!("the backend '{given}' is not supported{reason}: {advice}").into())
    }

    fn check_template(&self) -> Result<()> {
        let Some(known) = &self.templates else { return Ok(()) };
        let id = self.order["spec"].get("templateID").map_or("ocp_small".to_owned(), Value::to_string);
        if known.iter().any(|own| own == id.trim().trim_start_matches("osac.templates.")) {
            return Ok(());
        }
        Err(format!("the template '{id}' is not supported; cluster_templates has {}", known.join(", ")).into())
    }

    fn working_namespace(&self, call: &ModuleCall<'_>, name: &str, labelled: &Selector) -> Result<String> {
        if let Some(given) = self.namespace.as_deref().map(str::trim).filter(|given| !given.is_empty()) {
            return Ok(given.to_owned());
        }
        let found = call.cluster()?.collection("v1", "Namespace", None)?.list(labelled)?;
        let names: Vec<String> = found.iter().map(|namespace| namespace["metadata"]["name"].to_string()).collect();
        // The label does not tell orders of the same name apart. The operator's name for the namespace does.
        let operators = format!("{}-{name}", self.order["metadata"]["namespace"]);
        match &names[..] {
            [only] => Ok(only.clone()),
            _ if self.state == Presence::Absent || names.contains(&operators) => Ok(operators),
            _ => {
                let found = format!("{} namespaces are labelled {ORDER_LABEL}={name}", names.len());
                Err(format!("{found}, not one: set cluster_working_namespace").into())
            }
        }
    }

    fn entries(&self) -> &Value {
        self.node_requests.as_ref().unwrap_or(&self.order["spec"]["nodeRequests"])
    }

    /// The fields `is_supplied`, `node_requests` and `node_pools`.
    fn workers(&self, call: &ModuleCall<'_>, namespace: &str, owner: &Owner) -> Result<Map> {
        let mut pools = match self.state {
            Presence::Present => workers::pools_of(&owner.name, self.entries())?,
            Presence::Absent => Vec::new(),
        };
        let mut is_supplied = false;
        if workers::has_node_sets(self.entries()) {
            let live = call.cluster()?.collection(HYPERSHIFT_API, "NodePool", Some(namespace))?;
            let live = live.list(&Selector::label_is(ORDER_LABEL, &owner.name)?)?;
            workers::take_over(&mut pools, &live)?;
            is_supplied = !self.picks_hosts(call, owner, &live)?;
        }
        if !is_supplied {
            self.check_backend()?;
        }
        Ok(map! {
            "is_supplied" => is_supplied,
            "node_requests" => Value::from(serde_json::to_value(workers::requests_of(&pools)).unwrap_or_default()),
            "node_pools" => pools.iter().map(|pool| pool.fields(is_supplied)).collect::<Value>(),
        })
    }

    /// Whether the job picks the hosts of an order with node sets. It does on NICo and in CI, and for a cluster that it
    /// made before the operator's upgrade. Of such a cluster, the claims are the last to go.
    fn picks_hosts(&self, call: &ModuleCall<'_>, owner: &Owner, live_pools: &[Value]) -> Result<bool> {
        let backend = self.backend.as_deref().or(self.any_backend.as_deref()).map(Backend::named);
        if matches!(backend, Some(Backend::Nico | Backend::Ci)) || live_pools.iter().any(workers::selects_by_class) {
            return Ok(true);
        }
        let Some(namespace) = self.registry_namespace.as_deref().filter(|_| self.state == Presence::Absent) else {
            return Ok(false);
        };
        let ledger = Registry::own(&call.cluster()?, namespace)?.ledger()?;
        Ok(ledger.under_the_name_of(owner).any(|(_, holder)| owner.may_be_resource(holder)))
    }

    /// The operator copies a `pullSecretRef` into the working namespace, and takes for its own only what has its owner.
    fn has_pull_secret(&self, call: &ModuleCall<'_>, namespace: &str, cluster: &str) -> Result<bool> {
        if self.order["spec"]["pullSecretRef"].is_null() {
            return Ok(false);
        }
        let secrets = call.cluster()?.collection("v1", "Secret", Some(namespace))?;
        let copy = secrets.get(&format!("pullsecret-cluster-{cluster}"))?.unwrap_or_default();
        Ok(copy["metadata"]["ownerReferences"].truthy())
    }
}

/// The error does not quote the text, which can hold the pull secret.
pub fn parameters_of(order: &Value) -> Result<Value> {
    let parameters = match &order["spec"]["templateParameters"] {
        Value::Text(text) if !text.trim().is_empty() => json::parse(text)
            .map_err(|error| format!("spec.templateParameters is not JSON, at column {}", error.column()))?,
        given if given.truthy() && given.as_str().is_none() => given.clone(),
        _ => Map::new().into(),
    };
    parameters.as_map().ok_or("spec.templateParameters is not a JSON object")?;
    Ok(secret::mark_by_name("", &parameters))
}
