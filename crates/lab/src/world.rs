//! The running site as a whole, and the thread that lets its controllers work.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::control::Order;
use crate::controllers::Controllers;
use crate::json::Map;
use crate::kubernetes::Cluster;
use crate::runtime::Runtime;
use crate::{dns, netris, nico};

/// Nothing tells the lab that NICo's clock has moved an instance on.
const LOOK_EVERY: Duration = Duration::from_millis(150);
/// Nor of a write to a real hub, where a look costs a dozen requests.
const LOOK_AT_A_REAL_HUB_EVERY: Duration = Duration::from_millis(500);
const MOST_ROUNDS: usize = 10;

pub struct World {
    runtime: Runtime,
    /// `None` if the hub is real.
    pub hub: Option<Cluster>,
    /// Those of the site's file, by their kubeconfig's Secret.
    pub guests: Vec<(String, Cluster)>,
    pub netris: Option<Arc<Mutex<netris::Controller>>>,
    pub nico: Option<Arc<Mutex<nico::Store>>>,
    pub dns: Option<Arc<dns::Zone>>,
    pub controllers: Option<Controllers>,
}

impl World {
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, hub: None, guests: Vec::new(), netris: None, nico: None, dns: None, controllers: None }
    }

    /// Until the lab is stopped.
    pub fn run(mut self, wakings: &Receiver<()>, orders: &Receiver<Order>) {
        let pause = if self.hub.is_some() { LOOK_EVERY } else { LOOK_AT_A_REAL_HUB_EVERY };
        while !self.runtime.is_stopping() {
            let instances = self.instances();
            let was_woken = wakings.recv_timeout(pause).is_ok();
            if was_woken || self.hub.is_none() || instances != self.instances() {
                self.settle();
            }
            for order in orders.try_iter() {
                if let Some(store) = &self.nico {
                    store.lock().advance(order.seconds);
                }
                self.settle();
                order.state_to.send(self.state()).ok();
            }
        }
    }

    /// NICo's, as they are now.
    fn instances(&self) -> Vec<Value> {
        let Some(store) = &self.nico else { return Vec::new() };
        let mut store = store.lock();
        store.advance(0.0);
        store.all(nico::Kind::Instance).cloned().collect()
    }

    /// Runs the controllers until they have nothing left to do.
    pub fn settle(&mut self) {
        for round in 1..=MOST_ROUNDS {
            let instances = self.instances();
            match self.reconcile() {
                Ok(false) if instances == self.instances() => return,
                // An error is most often a job that deleted something meanwhile.
                Err(error) if round == MOST_ROUNDS && !self.runtime.is_stopping() => {
                    tracing::warn!("a stand-in controller: {error}");
                }
                _ => {}
            }
        }
    }

    /// Gives each controller one turn, and tells whether any wrote to the hub.
    fn reconcile(&mut self) -> io::Result<bool> {
        self.set_machines_registering(true);
        let instances = self.instances();
        let booted = self.controllers.as_mut().map(|controllers| controllers.boot_machines(&instances));
        self.set_machines_registering(false);
        booted.transpose()?;
        self.controllers.as_mut().map_or(Ok(false), Controllers::reconcile)
    }

    fn set_machines_registering(&self, are_registering: bool) {
        if let Some(store) = &self.nico {
            store.lock().machines_are_registering = are_registering;
        }
    }

    fn state(&self) -> Value {
        let given = self.guests.iter().map(|(name, guest)| (name, guest));
        let hosted = self.controllers.iter().flat_map(Controllers::guests);
        let guests = given.chain(hosted).map(|(name, guest)| (name.clone(), guest.state()));
        json!({
            "hub": self.hub.as_ref().map(Cluster::state),
            "guests": guests.collect::<Map>(),
            "netris": self.netris.as_ref().map(|controller| controller.lock().state()),
            "nico": self.nico.as_ref().map(|store| store.lock().state()),
            "discovery_images": self.controllers.as_ref().map(Controllers::discovery_images),
            "dns": self.dns.as_ref().map(|zone| zone.state()),
        })
    }
}
