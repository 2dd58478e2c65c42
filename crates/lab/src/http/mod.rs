//! What the simulated HTTP services share.

mod reply;
mod request;
mod server;

use axum::handler::Handler;
use axum::routing::MethodRouter;
pub use reply::{json_reply, reply, text_reply, with_header};
pub use request::{Parameters, encoded_segment, header, is_dry_run, is_loopback};
pub use server::serve;

/// Sends every other method to `otherwise`. That includes HEAD, which axum would treat as GET.
pub fn or_else<S, T>(methods: MethodRouter<S>, otherwise: impl Handler<T, S>) -> MethodRouter<S>
where
    S: Clone + Send + Sync + 'static,
    T: 'static,
{
    methods.head(otherwise.clone()).fallback(otherwise)
}
