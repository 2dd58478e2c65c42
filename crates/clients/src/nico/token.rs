//! OAuth client credentials.

use std::time::{Duration, Instant};

use http::Method;
use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::coerce;
use rackwright_core::value::secret::Secret;

use super::Api;
use crate::http::Request;
use crate::{Access, Error, Gate, Result};

/// As NVIDIA's own client does.
const RENEWED_EARLY_BY: Duration = Duration::from_secs(30);

/// The present token, and when to renew it if its issuer said so.
#[derive(Default)]
pub struct Tokens(Mutex<Option<(Secret, Option<Instant>)>>);

impl Tokens {
    /// `refused` is a token that the server has just turned down.
    pub fn current(&self, api: &Api, gate: &Gate, refused: Option<&Secret>) -> Result<Secret> {
        let mut held = self.0.lock();
        match &*held {
            Some((token, renew_at)) if Some(token) != refused && renew_at.is_none_or(|at| Instant::now() < at) => {
                Ok(token.clone())
            }
            _ => Ok(held.insert(ask_for_token(api, gate)?).0.clone()),
        }
    }
}

/// Issuers differ in where they take the client's secret, so the form is tried after HTTP Basic.
fn ask_for_token(api: &Api, gate: &Gate) -> Result<(Secret, Option<Instant>)> {
    let secret = api.client_secret.as_ref().map_or("", Secret::expose);
    let send = |is_basic: bool| {
        let mut request =
            Request { access: Access::Login, follow_redirects: false, ..Request::new(Method::POST, &api.token_url) };
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials")
            .extend_pairs((!api.scope.is_empty()).then_some(("scope", &api.scope)));
        if is_basic {
            request.basic_auth(&api.client_id, secret);
        } else {
            form.append_pair("client_id", &api.client_id).append_pair("client_secret", secret);
        }
        request.headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        request.body = form.finish().into();
        request.send(gate)
    };
    let asked_at = Instant::now();
    let mut reply = send(true)?;
    if matches!(reply.status.as_u16(), 400 | 401) {
        reply = send(false)?;
    }
    let hint = "No token was given: check NVIDIA_BMM_SSA_TOKEN_URL, NVIDIA_BMM_CLIENT_ID and NVIDIA_BMM_CLIENT_SECRET";
    let granted =
        reply.success().and_then(|reply| reply.json()).map_err(|error| Error::permanent(error.with_hint(hint)))?;
    let token = granted["access_token"].as_str().ok_or_else(|| Error::permanent(hint))?;
    let lifetime = coerce::to_float(&granted["expires_in"]).map(runtime::seconds);
    Ok((token.to_owned().into(), lifetime.map(|lifetime| asked_at + lifetime - RENEWED_EARLY_BY.min(lifetime / 2))))
}
