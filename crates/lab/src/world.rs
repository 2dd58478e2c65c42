//! The running site as a whole, and the thread that lets its controllers work.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use parking_lot::Mutex;
use rackwright_clients::nico::Kind;
use rackwright_core::runtime;
use rackwright_core::value::{Map, Value, map};

use super::control::Order;
use super::controllers::Controllers;
use super::kubernetes::Simulated;
use super::{dns, netris, nico};

/// Nothing tells the lab of a write to a real hub, or that NICo's clock has moved an instance on.
const LOOK_EVERY: Duration = Duration::from_millis(150);
const MOST_ROUNDS: usize = 10;

pub type Shared<T> = Arc<Mutex<T>>;

#[derive(Default)]
pub struct World {
    pub hub: Option<Simulated>,
    pub guests: Vec<(String, Simulated)>,
    pub netris: Option<Shared<netris::Controller>>,
    pub nico: Option<Shared<nico::Store>>,
    pub dns: Option<Arc<dns::Zone>>,
    pub controllers: Option<Controllers>,
}

impl World {
    pub fn turn(mut self, writes: &Receiver<()>, orders: &Receiver<Order>) {
        while !runtime::is_stopping() {
            let (instances, has_written) = (self.instances(0.0), writes.recv_timeout(LOOK_EVERY).is_ok());
            if has_written || self.hub.is_none() || instances != self.instances(0.0) {
                self.settle();
            }
            for order in orders.try_iter() {
                self.instances(order.seconds);
                self.settle();
                order.state_to.send(self.state()).ok();
            }
        }
    }

    /// As they are after `seconds` more.
    fn instances(&self, seconds: f64) -> Vec<Value> {
        let Some(mut store) = self.nico.as_ref().map(|store| store.lock()) else { return Vec::new() };
        store.pass(seconds);
        store.all(Kind::Instance).cloned().collect()
    }

    pub fn settle(&mut self) {
        for round in 1..=MOST_ROUNDS {
            let instances = self.instances(0.0);
            match self.controllers.as_mut().map_or(Ok(false), |controllers| controllers.reconcile(&instances)) {
                Ok(false) if instances == self.instances(0.0) => return,
                // An error is most often a job that deleted something meanwhile.
                Err(error) if round == MOST_ROUNDS && !runtime::is_stopping() => {
                    tracing::warn!("a stand-in controller: {error}")
                }
                _ => {}
            }
        }
    }

    fn state(&self) -> Value {
        let guests = self
            .guests
            .iter()
            .map(|(name, guest)| (name, guest))
            .chain(self.controllers.iter().flat_map(Controllers::guests));
        map! {
            "hub" => self.hub.as_ref().map(Simulated::state),
            "guests" => guests.map(|(name, guest)| (name.into(), guest.state())).collect::<Map>(),
            "netris" => self.netris.as_ref().map(|controller| controller.lock().state()),
            "nico" => self.nico.as_ref().map(|store| store.lock().state()),
            "discovery_images" => self.controllers.as_ref().map(Controllers::discovery_images),
            "dns" => self.dns.as_ref().map(|zone| zone.state()),
        }
        .into()
    }
}
