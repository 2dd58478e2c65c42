//! What a task about a cluster's endpoints asks for.

use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Field, Task};

const LONGEST_LABEL: usize = 63;

/// Gives the `step`. For `ingress`, also the `control_plane` and the `address`. For `publish` and `withdraw`, the
/// `base_domain` and the `names`, and for `publish` their `address`. For `refuse`, the `reason`.
#[derive(Deserialize, JsonSchema)]
pub struct Endpoint {
    job: Value,
    /// For a task that names none.
    base_domain: String,
    /// Apart by commas.
    supported_base_domains: String,
}

pub fn endpoint_info(call: &ModuleCall<'_>) -> Result<Map> {
    let endpoint: Endpoint = call.parse()?;
    let task = Task::required(&endpoint.job)?;
    match task.name {
        "configure_guest_ingress" => Ok(map! {
            "step" => "ingress",
            "control_plane" => label_in(&task.field("hosted_control_plane_namespace"))?,
            "address" => task.field("ingress_allocated_address").address()?.to_string(),
        }),
        "publish_public_dns_api" | "remove_public_dns_api" => endpoint.records(&task, &["api", "api-int"]),
        "publish_public_dns_ingress" | "remove_public_dns_ingress" => endpoint.records(&task, &["*.apps"]),
        _ => Err(task.field("task").wrong("a task about a cluster's endpoints")),
    }
}

impl Endpoint {
    fn records(&self, task: &Task<'_>, prefixes: &[&str]) -> Result<Map> {
        let given = task.field("hosted_cluster_base_domain").if_given(Field::text)?;
        let base_domain = plain_domain(given.unwrap_or(&self.base_domain));
        if !self.supports(&base_domain) {
            let reason = format!("the base domain {base_domain:?} is not in EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS");
            if task.is_removal {
                // It may have been. The records would go on pointing at an address that another tenant gets.
                return Err(Failure::for_now(format!("{reason}, so its records cannot be removed")));
            }
            return Ok(map! { "step" => "refuse", "reason" => reason });
        }
        let cluster = cluster_of(task)?;
        let names: Value = prefixes.iter().map(|prefix| format!("{prefix}.{cluster}.{base_domain}")).collect();
        let step = if task.is_removal { "withdraw" } else { "publish" };
        let mut fields = map! { "step" => step, "base_domain" => base_domain, "names" => names };
        if !task.is_removal {
            fields.set("address", task.field("external_ip.address").address()?.to_string());
        }
        Ok(fields)
    }

    fn supports(&self, domain: &str) -> bool {
        !domain.is_empty() && self.supported_base_domains.split(',').any(|known| plain_domain(known) == domain)
    }
}

fn plain_domain(given: &str) -> String {
    given.trim().trim_matches('.').to_lowercase()
}

/// The HostedCluster's name.
fn cluster_of(task: &Task<'_>) -> Result<String> {
    let likelier = ["hosted_cluster_name", "cluster_order.status.clusterReference.hostedClusterName"];
    let given = likelier.into_iter().map(|path| task.field(path)).find(Field::is_given);
    label_in(&given.unwrap_or_else(|| task.field("cluster_order.metadata.name")))
}

fn label_in(field: &Field<'_>) -> Result<String> {
    let text = field.text()?;
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    if text.len() > LONGEST_LABEL || !text.chars().all(is_allowed) {
        return Err(field.wrong("a name of up to 63 lower-case letters, digits and '-'"));
    }
    Ok(text.to_owned())
}
