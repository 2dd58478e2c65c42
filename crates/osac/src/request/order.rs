//! What a ClusterOrder asks for.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, Value, coerce, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster_name::ClusterName;
use crate::backend::Backend;
use crate::hub::NodeRequest;
use crate::keys::ORDER_LABEL;
use crate::namesakes::Namesakes;
use crate::owner::Owner;

/// Checks a ClusterOrder, and gives its working `namespace`, `node_requests`, `parameters` and `owner`. `is_ours` is
/// false in the removal of an order whose name another namespace's has.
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
    /// As `NETWORK_STEPS_COLLECTION`. If it is given, it must be one that provides hosts.
    backend: Option<String>,
    /// Where the address claims are. Without it, orders of the same name are not looked for.
    registry_namespace: Option<String>,
}

pub fn order_info(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Order = call.parse()?;
    let order = &wanted.order;
    let backend = wanted.backend()?;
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
    let (node_requests, parameters) = match wanted.state {
        Presence::Present => (wanted.node_requests()?, parameters_of(order)?),
        Presence::Absent => (Vec::new(), Map::new().into()),
    };
    Ok(map! {
        "namespace" => namespace,
        "node_requests" => Value::from(serde_json::to_value(node_requests).unwrap_or_default()),
        "parameters" => parameters,
        "owner" => owner.to_string(),
        "is_ours" => is_ours,
    })
}

impl Order {
    fn backend(&self) -> Result<Backend> {
        // Of the backends, Netris assumes the least about an order of the same name.
        let Some(given) = &self.backend else { return Ok(Backend::Netris) };
        let backend = Backend::named(given);
        let reason = match backend {
            _ if backend.provides_hosts() => return Ok(backend),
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

    /// The first of each class.
    fn node_requests(&self) -> Result<Vec<NodeRequest>> {
        let asked = self.node_requests.as_ref().unwrap_or(&self.order["spec"]["nodeRequests"]);
        let asked: Vec<NodeRequest> =
            coerce::from_value(&asked.listed().into()).map_err(|why| format!("spec.nodeRequests: {why}"))?;
        let mut requests: Vec<NodeRequest> = Vec::new();
        for request in asked {
            Selector::label_is("resourceClass", &request.class)?;
            if requests.iter().all(|earlier| earlier.class != request.class) {
                requests.push(request);
            }
        }
        if requests.is_empty() {
            requests.push(NodeRequest { class: "fc430".into(), count: 2 });
        }
        Ok(requests)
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
