//! Services whose requests are understood, so that a plan shows the object that a `uri` task changes.

use std::sync::OnceLock;

use rackwright_clients::Rehearsal;
use rackwright_clients::http::Request;
use rackwright_core::value::Value;

use crate::modules::{Change, ModuleCall, Result};

/// They are constants of the program, and so belong to no run.
pub(crate) static KNOWN_APIS: OnceLock<&[KnownApi]> = OnceLock::new();

pub struct KnownApi {
    /// Whether a POST with this body only starts a session.
    pub is_login: fn(&Request, &Value) -> bool,
    pub route_of: fn(&Request) -> Option<Box<dyn KnownRoute>>,
}

pub trait KnownRoute {
    /// The change that a write makes, and in a dry run its effect on later reads. `None` if its object is not there.
    fn change(&self, call: &ModuleCall<'_>, request: &Request, body: &Value) -> Result<Option<Change>>;

    /// A reply to a GET, as it would be after the planned writes.
    fn overlaid(&self, rehearsal: &Rehearsal, reply: &Value) -> Value;

    /// The JSON with which the service accepts a write. `later` stands for what only the run can tell.
    fn acceptance(&self, later: &Value) -> Value;
}

fn known() -> &'static [KnownApi] {
    KNOWN_APIS.get().copied().unwrap_or_default()
}

pub(super) fn route_of(request: &Request) -> Option<Box<dyn KnownRoute>> {
    known().iter().find_map(|api| (api.route_of)(request))
}

/// A known service's login, or a request for an OAuth token.
pub(super) fn is_login(request: &Request, body: &Value) -> bool {
    let asks_for_token = matches!(body["grant_type"].as_str(), Some("client_credentials" | "password"));
    request.method == http::Method::POST && (asks_for_token || known().iter().any(|api| (api.is_login)(request, body)))
}
