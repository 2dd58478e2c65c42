//! What a survey needs of the site's settings.

use ipnet::IpNet;
use rackwright_clients::dns::canonical;
use rackwright_core::Environment;

use crate::backend::Backend;
use crate::site::Site;

pub struct Settings {
    pub backend: Backend,
    /// The one that a job would take.
    pub named_backend: Backend,
    pub has_netris: bool,
    pub management_vpc_id: Option<i64>,
    pub management_vpc_name: Option<String>,
    /// Set if the site has NICo.
    pub nico_site: Option<String>,
    pub nico_ingress: Option<IpNet>,
    pub registry_namespace: String,
    pub nico_registry_namespace: String,
    pub agent_namespace: String,
    /// Where jobs keep their leases, if not beside their resource.
    pub job_namespace: Option<String>,
    pub remote_kubeconfig: Option<String>,
    /// Of the clusters' names, if jobs set records under it.
    pub base_domain: Option<String>,
}

impl Settings {
    pub fn of(environment: &Environment) -> Self {
        let site = Site::of(environment);
        let text = |name: &str| site.text(name).unwrap_or_default();
        let named_backend = Backend::named(&text("NETWORK_STEPS_COLLECTION"));
        let backend = match named_backend {
            // Someone who only looks at a site may not have set it.
            Backend::OpenStack if site.has_netris() => Backend::Netris,
            Backend::OpenStack if site.text("NVIDIA_BMM_API_URL").is_some() => Backend::Nico,
            named => named,
        };
        let base_domain = canonical(&text("EXTERNAL_ACCESS_BASE_DOMAIN"));
        let supported = text("EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS");
        let is_supported = supported.split(',').any(|domain| canonical(domain) == base_domain);
        let registry_namespace = text("RACKWRIGHT_REGISTRY_NAMESPACE");
        Self {
            backend,
            named_backend,
            has_netris: site.has_netris(),
            management_vpc_id: text("NETRIS_MGMT_VPC_ID").parse().ok().filter(|id| *id != 0),
            management_vpc_name: site.text("NETRIS_MGMT_VPC_NAME"),
            nico_site: site.text("NVIDIA_BMM_API_URL").map(|_| text("NVIDIA_BMM_SITE_ID")),
            nico_ingress: text("NVIDIA_BMM_INGRESS_CIDR").parse().ok(),
            nico_registry_namespace: site.nico_registry_namespace().unwrap_or(registry_namespace.clone()),
            registry_namespace,
            agent_namespace: text("RACKWRIGHT_AGENT_NAMESPACE"),
            job_namespace: site.text("POD_NAMESPACE"),
            remote_kubeconfig: site.remote_kubeconfig(),
            base_domain: is_supported.then_some(base_domain),
        }
    }
}
