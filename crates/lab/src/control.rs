//! The lab's own API: its state, a fault to inject, and NICo's clock.

use std::io;
use std::sync::mpsc::Sender;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::http::{self, json_reply, or_else};
use crate::json;
use crate::runtime::Runtime;
use crate::tap::Tap;

/// Work for the thread that runs the stand-in controllers, which has them come to rest first.
pub struct Order {
    /// To let pass in NICo.
    pub seconds: f64,
    pub state_to: oneshot::Sender<Value>,
}

#[derive(Clone)]
struct Control {
    tap: Tap,
    orders: Sender<Order>,
}

/// Gives the URL.
pub fn serve(runtime: &Runtime, tap: &Tap, orders: Sender<Order>) -> io::Result<String> {
    let routes = Router::new()
        .route("/state", or_else(get(state), unknown))
        .route("/clock", or_else(post(clock), unknown))
        .route("/fault", or_else(get(fault).put(set_fault), unknown))
        .fallback(unknown)
        .with_state(Control { tap: tap.clone(), orders });
    http::serve(runtime, &tap.bypassed(), "lab", routes)
}

async fn state(State(control): State<Control>) -> Response {
    control.state_after(0.0).await
}

async fn clock(State(control): State<Control>, body: Bytes) -> Response {
    let seconds = json::parse_or_null(&body)["seconds"].as_f64().unwrap_or_default();
    control.state_after(seconds.max(0.0)).await
}

async fn fault(State(control): State<Control>) -> Response {
    json_reply(200, &serde_json::to_value(&*control.tap.fault.lock()).unwrap_or_default())
}

async fn set_fault(State(control): State<Control>, body: Bytes) -> Response {
    match serde_json::from_slice(&body) {
        Ok(fault) => {
            *control.tap.fault.lock() = fault;
            json_reply(200, &json!({}))
        }
        Err(error) => json_reply(400, &json!({"message": error.to_string()})),
    }
}

async fn unknown() -> Response {
    json_reply(404, &json!({"message": "the lab has GET /state, POST /clock, and GET and PUT /fault"}))
}

impl Control {
    async fn state_after(&self, seconds: f64) -> Response {
        let (state_to, state) = oneshot::channel();
        self.orders.send(Order { seconds, state_to }).ok();
        self.tap.wake_controllers();
        json_reply(200, &state.await.unwrap_or_default())
    }
}
