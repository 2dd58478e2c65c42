//! OAuth client credentials.

use std::time::{Duration, Instant};

use http::Method;
use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::coerce;
use rackwright_core::value::secret::Secret;

use super::api::Api;
use crate::http::{Reply, Request};
use crate::{Access, Error, Gate, Result};

/// As NVIDIA's own client does.
const RENEWED_EARLY_BY: Duration = Duration::from_secs(30);

/// Keeps the present token.
#[derive(Default)]
pub struct Tokens(Mutex<Option<Grant>>);

struct Grant {
    token: Secret,
    /// `None` if the issuer named no lifetime.
    renew_at: Option<Instant>,
}

/// Where a request for a token carries the client's secret. Issuers differ in which they take.
enum SecretIn {
    BasicHeader,
    Form,
}

impl Tokens {
    /// `refused` is a token that the server has just turned down.
    pub fn current(&self, api: &Api, gate: &Gate, refused: Option<&Secret>) -> Result<Secret> {
        let mut held = self.0.lock();
        if let Some(Grant { token, renew_at }) = &*held
            && Some(token) != refused
            && renew_at.is_none_or(|at| Instant::now() < at)
        {
            return Ok(token.clone());
        }
        let grant = held.insert(obtain(api, gate)?);
        Ok(grant.token.clone())
    }
}

fn obtain(api: &Api, gate: &Gate) -> Result<Grant> {
    let asked_at = Instant::now();
    let mut reply = ask(api, gate, SecretIn::BasicHeader)?;
    if matches!(reply.status.as_u16(), 400 | 401) {
        reply = ask(api, gate, SecretIn::Form)?;
    }
    let hint = "No token was given: check NVIDIA_BMM_SSA_TOKEN_URL, NVIDIA_BMM_CLIENT_ID and NVIDIA_BMM_CLIENT_SECRET";
    let granted =
        reply.success().and_then(|reply| reply.json()).map_err(|error| Error::permanent(error.with_hint(hint)))?;
    let token = granted["access_token"].as_str().ok_or_else(|| Error::permanent(hint))?;
    let lifetime = coerce::to_float(&granted["expires_in"]).map(runtime::seconds);
    let renew_at = lifetime.map(|lifetime| asked_at + lifetime - RENEWED_EARLY_BY.min(lifetime / 2));
    Ok(Grant { token: token.to_owned().into(), renew_at })
}

fn ask(api: &Api, gate: &Gate, secret_in: SecretIn) -> Result<Reply> {
    let secret = api.client_secret.as_ref().map_or("", Secret::expose);
    let mut request = Request::new(Method::POST, &api.token_url);
    request.access = Access::Login;
    request.follow_redirects = false;
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials");
    if !api.scope.is_empty() {
        form.append_pair("scope", &api.scope);
    }
    match secret_in {
        SecretIn::BasicHeader => request.basic_auth(&api.client_id, secret),
        SecretIn::Form => {
            form.append_pair("client_id", &api.client_id);
            form.append_pair("client_secret", secret);
        }
    }
    request.headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
    request.body = form.finish().into();
    request.send(gate)
}
