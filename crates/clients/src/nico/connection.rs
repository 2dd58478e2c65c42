//! Requests to NICo, each with a token that it accepts.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rackwright_core::value::Value;
use rackwright_core::value::secret::Secret;

use super::api::Api;
use super::token::Tokens;
use crate::http::{Reply, Request};
use crate::{Error, Gate, Result, cache};

/// The server gives a site 50 seconds to answer a write.
const TIMEOUT: Duration = Duration::from_secs(65);
const MOST_RENEWALS: usize = 3;
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct Connection {
    pub api: Api,
    /// The URL that all paths are under.
    pub base: String,
    tokens: Arc<Tokens>,
    gate: Gate,
}

impl Connection {
    pub fn new(api: &Api, gate: &Gate) -> Result<Self> {
        let api = api.tidied();
        api.check()?;
        let base = format!("{}/v2/org/{}/{}", api.url.trim_end_matches('/'), segment(&api.org), api.path_prefix);
        let key = format!("{} {} {}", api.token_url, api.client_id, api.scope);
        let tokens = cache::client(&key, || Ok(Tokens::default()))?;
        Ok(Self { api, base, tokens, gate: gate.clone() })
    }

    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let send_with = |token: &Secret| {
            let mut request = Request::new(method.clone(), &format!("{}/{path}", self.base)).with_json(body);
            request.timeout = TIMEOUT;
            request.follow_redirects = false;
            request.headers.push(("Authorization".into(), format!("Bearer {}", token.expose())));
            request.send(&self.gate)
        };
        let mut token = match &self.api.token {
            Some(given) => given.clone(),
            None => self.tokens.current(&self.api, &self.gate, None)?,
        };
        let mut reply = send_with(&token)?;
        for _ in 0..MOST_RENEWALS {
            if reply.status != 401 || self.api.token.is_some() {
                break;
            }
            token = self.tokens.current(&self.api, &self.gate, Some(&token))?;
            reply = send_with(&token)?;
        }
        if reply.status == 401 {
            let hint = "NICo refuses the token: check its issuer and NVIDIA_BMM_ORG";
            return Err(Error::permanent(reply.error().with_hint(hint)));
        }
        Ok(reply)
    }
}

/// As one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, IN_SEGMENT)
}
