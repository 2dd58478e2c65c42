//! A simulated site on loopback: Netris, NICo, a hub cluster, its guests and a DNS server, each speaking its wire
//! protocol.

mod capture;
mod control;
mod controllers;
mod dns;
mod http;
mod kubernetes;
mod netris;
mod nico;
pub mod site;
mod tap;
mod world;

use std::io;
use std::path::Path;
use std::sync::{Arc, mpsc};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
pub use capture::capture;
use controllers::{Api, Controllers};
use rackwright_clients::http::is_loopback;
use rackwright_core::value::{Value, map, yaml_out};
use site::Site;
pub use tap::Log;
use tap::Tap;
use world::World;

const TSIG_KEY_NAME: &str = "rackwright-lab";

/// Serves until the process ends.
pub struct Lab {
    /// What points rackwright, or OSAC's own roles, at the site.
    pub environment: Vec<(String, String)>,
    kubeconfig_folder: tempfile::TempDir,
}

impl Lab {
    /// With `real_hub`, a kubeconfig, the hub's objects go there and no hub is simulated.
    pub fn start(site: &Site, real_hub: Option<&Path>, log: &Log) -> io::Result<Self> {
        let ((wrote, writes), (ordering, orders)) = (mpsc::sync_channel(1), mpsc::channel());
        let tap = Tap { log: log.clone(), fault: Arc::default(), wrote };
        let mut lab = Self {
            environment: Vec::new(),
            kubeconfig_folder: tempfile::Builder::new().prefix("rackwright-lab-").tempdir()?,
        };
        let mut world = World::default();
        lab.start_clusters(site, real_hub, &tap, &mut world)?;
        world.nico = site.nico.as_ref().map(|nico| lab.start_nico(nico, &tap)).transpose()?;
        world.netris = site.netris.as_ref().map(|netris| lab.start_netris(netris, &tap)).transpose()?;
        lab.export("", [("DNS_CLASS", &"dns.noop.dns")]);
        world.dns = site.dns.as_ref().map(|zone| lab.start_dns(zone, &tap)).transpose()?;
        lab.export("", [("RACKWRIGHT_LAB_URL", &control::serve(&tap, ordering)?)]);
        world.settle();
        rackwright_core::runtime::spawn(move || world.turn(&writes, &orders))?;
        Ok(lab)
    }

    fn export<const N: usize>(&mut self, prefix: &str, settings: [(&str, &dyn ToString); N]) {
        for (name, value) in settings.map(|(name, value)| (format!("{prefix}{name}"), value.to_string())) {
            self.environment.retain(|(other, _)| *other != name);
            self.environment.push((name, value));
        }
    }

    fn start_clusters(&mut self, site: &Site, real_hub: Option<&Path>, tap: &Tap, world: &mut World) -> io::Result<()> {
        let mut objects = site.hub.clone();
        for given in &site.guests {
            let guest = kubernetes::serve("guest", &given.objects, tap)?;
            let secret = given
                .kubeconfig_secret
                .split_once('/')
                .ok_or_else(|| io::Error::other("kubeconfig_secret must be namespace/name"))?;
            objects.push(kubeconfig_secret(secret, &guest));
            world.guests.push((given.kubeconfig_secret.clone(), guest));
        }
        let path =
            real_hub.map_or_else(|| self.kubeconfig_folder.path().join("kubeconfig"), rackwright_core::files::absolute);
        let mut kubeconfig = Value::from(&*path);
        if real_hub.is_none() {
            let hub = world.hub.insert(kubernetes::serve("hub", &objects, tap)?);
            std::fs::write(&path, yaml_out::Style::BLOCK.write(&hub.kubeconfig))?;
            kubeconfig = hub.inside_kubeconfig.clone();
        }
        self.export("", [("KUBECONFIG", &path.display()), ("K8S_AUTH_KUBECONFIG", &path.display())]);
        let hub = Api::connect(&kubeconfig).map_err(io::Error::other)?;
        if !url::Url::parse(hub.url()).is_ok_and(|url| is_loopback(&url)) {
            return Err(io::Error::other(format!(
                "the lab writes to its hub, so that must be on loopback, not at {}",
                hub.url()
            )));
        }
        objects
            .iter()
            .filter(|_| real_hub.is_some())
            .try_for_each(|object| hub.ensure(object))
            .map_err(io::Error::other)?;
        let controllers = Controllers::new(hub, real_hub.is_some(), &site.hub, tap)?;
        // There are no hosts to log in to, and the nodes' metadata is the lab's.
        self.export(
            "",
            [
                ("NMSTATE_CONFIG_APPLY_LIVE", &false),
                ("NVIDIA_BMM_METADATA_URL", &format!("{}/latest/meta-data/asn", controllers.hosts_url)),
            ],
        );
        world.controllers = site.controllers.then_some(controllers);
        Ok(())
    }

    fn start_netris(&mut self, site: &site::Netris, tap: &Tap) -> io::Result<world::Shared<netris::Controller>> {
        let (controller, url) = netris::serve(site, tap)?;
        self.export("", [("NETWORK_STEPS_COLLECTION", &"netris.steps")]);
        self.export(
            "NETRIS_",
            [
                ("CONTROLLER_URL", &url),
                ("USERNAME", &site.username),
                ("PASSWORD", &site.password),
                ("SITE_ID", &site.site_id),
                ("TENANT_ID", &site.tenant_id),
                ("MGMT_VPC_ID", &site.management_vpc_id),
                ("RESOURCE_CLASS_MAP", &Value::from(site.resource_classes.clone()).to_json()),
            ],
        );
        Ok(controller)
    }

    fn start_nico(&mut self, site: &site::Nico, tap: &Tap) -> io::Result<world::Shared<nico::Store>> {
        let (store, url) = nico::serve(site, tap)?;
        self.export("", [("NETWORK_STEPS_COLLECTION", &"nico.steps")]);
        self.export(
            "NVIDIA_BMM_",
            [
                ("API_URL", &url),
                ("SSA_TOKEN_URL", &format!("{url}/token")),
                ("ORG", &site.org),
                ("DEFAULT_API_PATH_PREFIX", &site.path_prefix),
                ("CLIENT_ID", &site.client_id),
                ("CLIENT_SECRET", &site.client_secret),
                ("SITE_ID", &site.site_id),
                ("TENANT_ID", &site.tenant_id),
                ("MGMT_VPC_ID", &site.management_vpc_id.as_deref().unwrap_or_default()),
                ("DEFAULT_IP_BLOCK_ID", &site.ip_block.id),
                ("INGRESS_CIDR", &site.ingress_cidr),
            ],
        );
        Ok(store)
    }

    fn start_dns(&mut self, site: &site::Dns, tap: &Tap) -> io::Result<Arc<dns::Zone>> {
        let secret = BASE64.encode(rand::random::<[u8; 32]>());
        let (zone, server) = dns::serve(site, TSIG_KEY_NAME, &secret, tap)?;
        self.export(
            "",
            [
                ("EXTERNAL_ACCESS_BASE_DOMAIN", &site.zone),
                ("EXTERNAL_ACCESS_SUPPORTED_BASE_DOMAINS", &site.zone),
                ("HOSTED_CLUSTER_BASE_DOMAIN", &site.zone),
            ],
        );
        self.export(
            "DNS_",
            [
                ("CLASS", &"dns.rfc2136.dns"),
                ("ZONE", &site.zone),
                ("SERVER", &server),
                ("RESOLVER", &server),
                ("TSIG_KEY_NAME", &TSIG_KEY_NAME),
                ("TSIG_SECRET", &secret),
            ],
        );
        Ok(zone)
    }
}

fn kubeconfig_secret((namespace, name): (&str, &str), guest: &kubernetes::Simulated) -> Value {
    let data = map! { "kubeconfig" => BASE64.encode(yaml_out::Style::BLOCK.write(&guest.kubeconfig)) };
    map! { "apiVersion" => "v1", "kind" => "Secret", "metadata" => map! { "namespace" => namespace, "name" => name }, "data" => data }.into()
}

fn listen() -> io::Result<tokio::net::TcpListener> {
    rackwright_core::runtime::wait(tokio::net::TcpListener::bind("127.0.0.1:0")).map_err(io::Error::other)?
}
