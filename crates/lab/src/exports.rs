//! The environment variables that point a job at each service.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use indexmap::IndexMap;
use serde_json::Value;

use crate::{dns, site};

#[derive(Default)]
pub struct Exports(IndexMap<&'static str, String>);

impl Exports {
    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.0.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// A name that is set again moves to the end, beside the rest of its service's.
    fn set(&mut self, name: &'static str, value: impl ToString) {
        self.0.shift_remove(name);
        self.0.insert(name, value.to_string());
    }

    pub fn hub(&mut self, kubeconfig: &Path) {
        self.set("KUBECONFIG", kubeconfig.display());
        self.set("K8S_AUTH_KUBECONFIG", kubeconfig.display());
    }

    /// There are no hosts to log in to, and the nodes' metadata is the lab's.
    pub fn hosts(&mut self, url: &str) {
        self.set("NMSTATE_CONFIG_APPLY_LIVE", false);
        self.set("NVIDIA_BMM_METADATA_URL", format!("{url}/latest/meta-data/asn"));
    }

    pub fn netris(&mut self, site: &site::Netris, url: &str) {
        self.set("NETWORK_STEPS_COLLECTION", "netris.steps");
        self.set("NETRIS_CONTROLLER_URL", url);
        self.set("NETRIS_USERNAME", &site.username);
        self.set("NETRIS_PASSWORD", &site.password);
        self.set("NETRIS_SITE_ID", site.site_id);
        self.set("NETRIS_TENANT_ID", site.tenant_id);
        self.set("NETRIS_MGMT_VPC_ID", site.management_vpc_id);
        self.set("NETRIS_RESOURCE_CLASS_MAP", Value::Object(site.resource_classes.clone()));
        if let Some(name) = &site.provisioning_vnet {
            self.set("NETRIS_BM_PROVISIONING_VNET", name);
        }
        // There are no switches that need time.
        self.set("NETRIS_PORT_SETTLE_SECONDS", 0);
    }

    pub fn nico(&mut self, site: &site::Nico, url: &str) {
        self.set("NETWORK_STEPS_COLLECTION", "nico.steps");
        self.set("NVIDIA_BMM_API_URL", url);
        self.set("NVIDIA_BMM_SSA_TOKEN_URL", format!("{url}/token"));
        self.set("NVIDIA_BMM_ORG", &site.org);
        self.set("NVIDIA_BMM_DEFAULT_API_PATH_PREFIX", &site.path_prefix);
        self.set("NVIDIA_BMM_CLIENT_ID", &site.client_id);
        self.set("NVIDIA_BMM_CLIENT_SECRET", &site.client_secret);
        self.set("NVIDIA_BMM_SITE_ID", &site.site_id);
        self.set("NVIDIA_BMM_TENANT_ID", &site.tenant_id);
        self.set("NVIDIA_BMM_MGMT_VPC_ID", site.management_vpc_id.as_deref().unwrap_or_default());
        self.set("NVIDIA_BMM_DEFAULT_IP_BLOCK_ID", &site.ip_block.id);
        self.set("NVIDIA_BMM_INGRESS_CIDR", site.ingress_cidr);
    }

    pub fn no_dns(&mut self) {
        self.set("DNS_CLASS", "dns.noop.dns");
    }

    pub fn dns(&mut self, site: &site::Dns, server: &str, key: &[u8]) {
        self.set("EXTERNAL_ACCESS_BASE_DOMAIN", &site.zone);
        self.set("EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS", &site.zone);
        self.set("HOSTED_CLUSTER_BASE_DOMAIN", &site.zone);
        self.set("DNS_CLASS", "dns.rfc2136.dns");
        self.set("DNS_ZONE", &site.zone);
        self.set("DNS_SERVER", server);
        self.set("DNS_RESOLVER", server);
        self.set("DNS_TSIG_KEY_NAME", dns::KEY_NAME);
        self.set("DNS_TSIG_SECRET", BASE64.encode(key));
    }

    pub fn control(&mut self, url: &str) {
        self.set("RACKWRIGHT_LAB_URL", url);
    }
}
