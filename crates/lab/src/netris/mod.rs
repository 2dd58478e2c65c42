//! A Netris controller. It takes only what the vendor's client sends, and answers in the vendor's read shapes.

mod acl;
mod body;
mod cluster;
mod controller;
mod dhcp;
mod ipam;
mod nat;
mod refusal;
mod routes;
mod rule;
mod servers;
mod session;
mod table;
mod vnet;
mod vpc;

use std::io;
use std::sync::Arc;

pub use controller::Controller;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::runtime::Runtime;
use crate::tap::Tap;
use crate::{http, site};

/// Also gives its URL.
pub fn serve(runtime: &Runtime, tap: &Tap, site: &site::Netris) -> io::Result<(Arc<Mutex<Controller>>, String)> {
    let controller = Arc::new(Mutex::new(Controller::new(site)));
    let url = http::serve(runtime, tap, "netris", routes::router(controller.clone()))?;
    Ok((controller, url))
}

impl Controller {
    pub fn state(&self) -> Value {
        json!({
            "vpc": self.vpc_list(),
            "allocation": self.allocations.iter().map(|(id, node)| self.ipam_node(id, node)).collect::<Value>(),
            "subnet": self.subnets.iter().map(|(id, node)| self.ipam_node(id, node)).collect::<Value>(),
            "nat": self.rule_list(),
            "vnet": self.vnets.iter().map(|(id, vnet)| self.whole_vnet(id, vnet)).collect::<Value>(),
            "server-cluster": self.cluster_list(),
            "acl": self.acls.with_ids().collect::<Value>(),
            "l4lb": self.load_balancer_list(),
        })
    }
}
