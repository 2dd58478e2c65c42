//! What a machine can fetch: its boot script and its metadata.

use std::io;

use axum::Router;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::any;

use crate::http::{self, header, text_reply};
use crate::runtime::Runtime;
use crate::tap::Tap;

/// Names the node that asks. A real metadata service knows it by its link.
pub const NODE_HEADER: &str = "x-lab-node";
/// The private range of four-byte ASNs starts here.
const FIRST_ASN: u32 = 4_200_000_000;

/// From 1 to 250, and always the same for a name.
pub fn number_of(node: &str) -> u32 {
    node.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 250) + 1
}

/// Gives the URL.
pub fn serve_hosts(runtime: &Runtime, tap: &Tap) -> io::Result<String> {
    let routes = Router::new()
        .route("/boot.ipxe", any(boot_script))
        .route("/latest/meta-data/asn", any(asn))
        .fallback(async || text_reply(404, "Not Found"));
    http::serve(runtime, &tap.without_faults(), "hosts", routes)
}

async fn boot_script() -> Response {
    text_reply(200, "#!ipxe\nkernel http://images.example.com/discovery\nboot\n")
}

async fn asn(headers: HeaderMap) -> Response {
    let asn = FIRST_ASN + number_of(header(&headers, NODE_HEADER));
    text_reply(200, asn.to_string())
}
