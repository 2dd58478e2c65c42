//! The issuer of tokens, for OAuth's client credentials.

use std::collections::HashMap;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::runtime::seconds;
use crate::site;

const USUAL_LIFETIME: f64 = 3600.0;

#[derive(Default)]
pub struct Issuer {
    /// Each token, and when it expires.
    tokens: Mutex<HashMap<String, Instant>>,
}

impl Issuer {
    /// `None` for any client but the site's.
    pub fn issue(&self, site: &site::Nico, authorization: &str, form: &[u8]) -> Option<Value> {
        let form: HashMap<_, _> = url::form_urlencoded::parse(form).collect();
        let has_field = |name: &str, value: &str| form.get(name).is_some_and(|given| given == value);
        let basic = format!("Basic {}", BASE64.encode(format!("{}:{}", site.client_id, site.client_secret)));
        let is_known_by_basic = authorization == basic && !site.behaviour.secret_in_form_only;
        let is_known_by_form =
            has_field("client_id", &site.client_id) && has_field("client_secret", &site.client_secret);
        if !has_field("grant_type", "client_credentials") || !(is_known_by_basic || is_known_by_form) {
            return None;
        }
        let token = format!("lab-token-{}", uuid::Uuid::new_v4().simple());
        let lifetime = site.behaviour.token_seconds.unwrap_or(USUAL_LIFETIME);
        self.tokens.lock().insert(token.clone(), Instant::now() + seconds(lifetime));
        Some(json!({"access_token": token, "token_type": "Bearer", "expires_in": lifetime}))
    }

    /// Whether this `Authorization` header has a token that is still good.
    pub fn accepts(&self, authorization: &str) -> bool {
        let Some(token) = authorization.strip_prefix("Bearer ") else { return false };
        self.tokens.lock().get(token).is_some_and(|expiry| Instant::now() < *expiry)
    }
}
