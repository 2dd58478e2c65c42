//! The lab's own API: its state, a fault to inject, and NICo's clock.

use std::io;
use std::sync::mpsc::{Sender, channel};

use rackwright_core::value::{Map, Value, map};

use super::http::{self, json_reply};
use super::tap::Tap;

/// Work for the thread that runs the stand-in controllers, which has them come to rest first.
pub struct Order {
    /// To let pass in NICo.
    pub seconds: f64,
    pub state_to: Sender<Value>,
}

pub fn serve(tap: &Tap, orders: Sender<Order>) -> io::Result<String> {
    let own = tap.clone();
    http::serve("lab", &tap.bypassed(), move |request| {
        let state_after = |seconds: f64| {
            let (sender, receiver) = channel();
            orders.send(Order { seconds, state_to: sender }).ok();
            own.wrote.try_send(()).ok();
            json_reply(200, tokio::task::block_in_place(|| receiver.recv().unwrap_or_default()))
        };
        match (request.method.as_str(), &request.segments()[..]) {
            ("GET", ["state"]) => state_after(0.0),
            ("POST", ["clock"]) => state_after(request.body["seconds"].as_float().unwrap_or_default().max(0.0)),
            ("GET", ["fault"]) => json_reply(200, serde_json::to_value(&*own.fault.lock()).unwrap_or_default()),
            ("PUT", ["fault"]) => match serde_json::from_slice(&request.raw_body) {
                Ok(fault) => {
                    *own.fault.lock() = fault;
                    json_reply(200, Map::new())
                }
                Err(error) => json_reply(400, map! { "message" => error.to_string() }),
            },
            _ => json_reply(404, map! { "message" => "the lab has GET /state, POST /clock, and GET and PUT /fault" }),
        }
    })
}
