//! NICo's REST API and a token issuer: routes, paging and errors as the server's source has them.

mod issuer;
mod kind;
mod paging;
mod refusal;
mod routes;
mod store;
mod writes;

use std::io;
use std::sync::Arc;

pub use kind::Kind;
use parking_lot::Mutex;
pub use store::Store;

use crate::runtime::Runtime;
use crate::tap::Tap;
use crate::{http, site};

/// Also gives its URL. The issuer is at `/token` there.
pub fn serve(runtime: &Runtime, tap: &Tap, site: &site::Nico) -> io::Result<(Arc<Mutex<Store>>, String)> {
    let store = Arc::new(Mutex::new(Store::new(site).map_err(io::Error::other)?));
    let url = http::serve(runtime, tap, "nico", routes::router(site, store.clone()))?;
    Ok((store, url))
}
