//! What machines do: boot into an Agent, run a Pod, and answer for their metadata.

use std::io;

use rackwright_clients::http::{Request, is_loopback};
use rackwright_clients::{Gate, Result};
use rackwright_core::value::{Value, map};
use rackwright_osac::hub::agents::AGENT_API;

use super::{Api, Controllers, name_of, object};
use crate::http::{self, typed_reply};
use crate::tap::Tap;

/// A real metadata service knows the node by its link.
const NODE_HEADER: &str = "x-lab-node";

/// From 1 to 250, and always the same for a name.
pub fn number_of(node: &str) -> u32 {
    node.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 250) + 1
}

pub fn serve(tap: &Tap) -> io::Result<String> {
    http::serve("hosts", &Tap { log: tap.log.clone(), ..tap.bypassed() }, |request| match request.segments()[..] {
        ["boot.ipxe"] => typed_reply(200, "text/plain", "#!ipxe\nkernel http://images.example.com/discovery\nboot\n"),
        ["latest", "meta-data", "asn"] => {
            typed_reply(200, "text/plain", (4_200_000_000 + number_of(request.header(NODE_HEADER))).to_string())
        }
        _ => typed_reply(404, "text/plain", "Not Found"),
    })
}

impl Controllers {
    pub(super) fn boot(&mut self, instances: &[Value]) -> Result<()> {
        let (infraenvs, script) =
            (self.own(AGENT_API, "InfraEnv")?, format!("{}/boot.ipxe?api_key=lab-only-image-key", self.hosts_url));
        infraenvs.iter().try_for_each(|infraenv| {
            self.hub.set_status(infraenv, map! { "bootArtifacts" => map! { "ipxeScript" => &script } })
        })?;
        let Some(infraenv) = infraenvs.first() else { return Ok(()) };
        for instance in instances
            .iter()
            .filter(|instance| instance["status"].as_str() == Some("Ready") && instance["ipxeScript"].truthy())
        {
            if !self.booted.contains(&instance["id"]) {
                let interfaces: Value = instance["interfaces"]
                    .listed()
                    .iter()
                    .map(|own| {
                        map! {
                            "macAddress" => own["macAddress"].to_string().to_lowercase(),
                            "flags" => Value::Null.listed(),
                            "ipV4Addresses" => Value::Null.listed(),
                            "ipV6Addresses" => Value::Null.listed(),
                        }
                    })
                    .collect();
                let agent = map! { "spec" => map! { "approved" => false, "role" => "" }, "status" => map! { "inventory" => map! { "interfaces" => interfaces } } };
                self.hub.ensure(&object(
                    AGENT_API,
                    "Agent",
                    infraenv["metadata"]["namespace"].as_str(),
                    &instance["id"].to_string(),
                    agent,
                ))?;
                self.booted.insert(instance["id"].clone());
            }
        }
        Ok(())
    }
}

/// The one command that it knows is curl, and only to loopback.
pub fn run_pods(guest: &Api) -> Result<()> {
    for pod in guest.list("v1", "Pod", None)?.iter().filter(|pod| pod["status"].is_null()) {
        let command = pod["spec"]["containers"].listed().pop().unwrap_or_default()["command"].listed();
        let url = command
            .last()
            .filter(|_| command.first() == Some(&"curl".into()))
            .and_then(|url| url::Url::parse(url.as_str()?).ok())
            .filter(is_loopback);
        let reply = url
            .ok_or_else(|| format!("the lab does not run {}: it only fetches from loopback", name_of(pod)))
            .and_then(|url| {
                let mut request = Request { follow_redirects: false, ..Request::get(url.as_str()) };
                request.tls.use_proxy = false;
                request.headers.push((NODE_HEADER.into(), pod["spec"]["nodeName"].to_string()));
                request
                    .send_once(&Gate::new(true))
                    .and_then(|reply| reply.success())
                    .map(|reply| reply.text())
                    .map_err(|error| error.message)
            });
        let ended =
            map! { "exitCode" => i32::from(reply.is_err()), "message" => reply.as_ref().unwrap_or_else(|why| why) };
        let containers = vec![map! { "state" => map! { "terminated" => ended } }];
        guest.set_status(
            pod,
            map! { "phase" => if reply.is_ok() { "Succeeded" } else { "Failed" }, "containerStatuses" => containers },
        )?;
    }
    Ok(())
}
