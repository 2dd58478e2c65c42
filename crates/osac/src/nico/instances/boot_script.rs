//! The iPXE script with which an instance boots into an InfraEnv's discovery image.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::http::Request;
use rackwright_clients::kubernetes::{Selector, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Value, secret};

use crate::hub::agents::AGENT_API;

pub struct BootScript<'a> {
    pub namespace: &'a str,
    pub infraenv: &'a str,
    /// Empty: what DHCP gives.
    pub dns_server: &'a str,
    pub validate_certs: bool,
    /// Seconds for the InfraEnv to have a script.
    pub timeout: f64,
}

impl BootScript<'_> {
    pub fn fetch(&self, call: &ModuleCall<'_>) -> Result<Value> {
        let Self { namespace, infraenv, dns_server, validate_certs, timeout } = *self;
        let what = format!("the boot script of the InfraEnv {namespace}/{infraenv}");
        let watched = (AGENT_API, "InfraEnv", Some(namespace));
        let outcome = call.cluster()?.wait_for(watched, &Selector::named(infraenv), seconds(timeout), script_url)?;
        let Some(url) = call.waiter().waited(&what, timeout, outcome)? else { return Ok(Value::unknown(what)) };
        // The query holds a key to the discovery image, which holds the pull secret.
        if let Some((_, query)) = url.split_once('?') {
            secret::remember(query);
        }
        let mut request = Request::get(&url);
        request.tls.verify = validate_certs;
        let script = request.send(&call.gate)?.success()?.text();
        let rest = script.strip_prefix("#!ipxe").ok_or_else(|| format!("{what} does not start with #!ipxe"))?;
        if dns_server.is_empty() {
            return Ok(script.into());
        }
        let server: IpAddr = dns_server
            .parse()
            .map_err(|_| format!("NVIDIA_BMM_IPXE_DNS_SERVER is {dns_server:?}, which is no IP address"))?;
        Ok(format!("#!ipxe\nset dns {server}{rest}").into())
    }
}

fn script_url(found: &[Value]) -> Waited<String> {
    let infraenv = found.first().ok_or("the InfraEnv does not exist")?;
    Ok(infraenv["status"]["bootArtifacts"]["ipxeScript"].as_str().ok_or("its status has none")?.to_owned())
}
