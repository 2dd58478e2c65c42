//! Starts each service of a site, and then the thread that keeps them.

use std::io;
use std::path::Path;
use std::sync::mpsc;

use serde_json::Value;
use tempfile::TempDir;
use tokio_util::sync::DropGuard;

use crate::controllers::{self, Client, Controllers, Hub};
use crate::exports::Exports;
use crate::runtime::{Runtime, Stop};
use crate::site::Site;
use crate::tap::{Log, Tap};
use crate::world::World;
use crate::{control, dns, http, kubernetes, netris, nico};

/// Serves until it is dropped or stopped.
pub struct Lab {
    /// What points rackwright, or OSAC's own roles, at the site.
    pub environment: Vec<(String, String)>,
    _stop_on_drop: DropGuard,
    _kubeconfig_folder: TempDir,
}

impl Lab {
    /// With `real_hub`, the absolute path of a kubeconfig, the hub's objects go there and no hub is simulated.
    /// `stop` also ends a start that is waiting for that hub.
    pub fn start(site: &Site, real_hub: Option<&Path>, log: &Log, stop: &Stop) -> io::Result<Self> {
        let stop = stop.child_token();
        let (runtime, io_threads) = Runtime::start(stop.clone())?;
        let (wake, wakings) = mpsc::sync_channel(1);
        let (order, orders) = mpsc::channel();
        let kubeconfig_folder = tempfile::Builder::new().prefix("rackwright-lab-").tempdir()?;
        let mut setup = Setup {
            site,
            tap: Tap::new(log.clone(), wake),
            world: World::new(runtime.clone()),
            exports: Exports::default(),
            runtime,
        };

        let mut objects = site.hub.clone();
        objects.extend(setup.start_guests()?);
        let hub = match real_hub {
            Some(kubeconfig) => setup.fill_real_hub(&objects, kubeconfig)?,
            None => setup.start_hub(&objects, &kubeconfig_folder.path().join("kubeconfig"))?,
        };
        setup.start_controllers(Hub::new(hub, real_hub.is_some(), &site.hub))?;
        setup.start_networks()?;
        setup.start_dns()?;

        let Setup { runtime, tap, mut world, mut exports, .. } = setup;
        exports.control(&control::serve(&runtime, &tap, order)?);
        world.settle();
        std::thread::Builder::new().spawn(move || {
            world.run(&wakings, &orders);
            // Only now, since the controllers' requests need these threads.
            io_threads.shutdown_background();
        })?;
        Ok(Self {
            environment: exports.into_pairs(),
            _stop_on_drop: stop.drop_guard(),
            _kubeconfig_folder: kubeconfig_folder,
        })
    }
}

/// A site whose services are being started.
struct Setup<'a> {
    site: &'a Site,
    runtime: Runtime,
    tap: Tap,
    world: World,
    exports: Exports,
}

impl Setup<'_> {
    /// Gives the hub's Secrets that lead to them.
    fn start_guests(&mut self) -> io::Result<Vec<Value>> {
        let mut secrets = Vec::new();
        for given in &self.site.guests {
            let guest = kubernetes::serve(&self.runtime, &self.tap, "guest", &given.objects)?;
            let Some((namespace, name)) = given.kubeconfig_secret.split_once('/') else {
                return Err(io::Error::other("kubeconfig_secret must be namespace/name"));
            };
            secrets.push(guest.kubeconfig_secret(namespace, name));
            self.world.guests.push((given.kubeconfig_secret.clone(), guest));
        }
        Ok(secrets)
    }

    fn start_hub(&mut self, objects: &[Value], kubeconfig: &Path) -> io::Result<Client> {
        let hub = kubernetes::serve(&self.runtime, &self.tap, "hub", objects)?;
        std::fs::write(kubeconfig, &hub.kubeconfig)?;
        self.exports.hub(kubeconfig);
        let client = Client::of_simulated(&self.runtime, &hub)?;
        self.world.hub = Some(hub);
        Ok(client)
    }

    fn fill_real_hub(&mut self, objects: &[Value], kubeconfig: &Path) -> io::Result<Client> {
        self.exports.hub(kubeconfig);
        let client = Client::of_kubeconfig(&self.runtime, kubeconfig)?;
        let url = client.url();
        if !url::Url::parse(url).is_ok_and(|url| http::is_loopback(&url)) {
            let why = format!("the lab writes to its hub, so that must be on loopback, not at {url}");
            return Err(io::Error::other(why));
        }
        for object in objects {
            client.ensure(object)?;
        }
        Ok(client)
    }

    fn start_controllers(&mut self, hub: Hub) -> io::Result<()> {
        let hosts_url = controllers::serve_hosts(&self.runtime, &self.tap)?;
        self.exports.hosts(&hosts_url);
        if self.site.controllers {
            self.world.controllers = Some(Controllers::new(&self.runtime, &self.tap, hub, &hosts_url));
        }
        Ok(())
    }

    /// Netris comes last, so that a site with both starts on it.
    fn start_networks(&mut self) -> io::Result<()> {
        if let Some(site) = &self.site.nico {
            let (store, url) = nico::serve(&self.runtime, &self.tap, site)?;
            self.exports.nico(site, &url);
            self.world.nico = Some(store);
        }
        if let Some(site) = &self.site.netris {
            let (controller, url) = netris::serve(&self.runtime, &self.tap, site)?;
            self.exports.netris(site, &url);
            self.world.netris = Some(controller);
        }
        Ok(())
    }

    fn start_dns(&mut self) -> io::Result<()> {
        let Some(site) = &self.site.dns else {
            self.exports.no_dns();
            return Ok(());
        };
        let key = rand::random::<[u8; 32]>();
        let (zone, server) = dns::serve(&self.runtime, &self.tap, site, &key)?;
        self.exports.dns(site, &server, &key);
        self.world.dns = Some(zone);
        Ok(())
    }
}
