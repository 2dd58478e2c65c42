//! Logins.

use serde_json::Value;

use super::controller::Controller;
use super::refusal::{Refusal, Result};

const COOKIE_PREFIX: &str = "connect.sid=";

impl Controller {
    /// Gives the `Set-Cookie` header of a new session.
    pub(super) fn log_in(&mut self, body: &Value) -> Result<String> {
        let is_known = body["user"] == self.site.username && body["password"] == self.site.password;
        if !is_known || body["auth_scheme_id"].as_f64() != Some(1.0) {
            return Err(Refusal::new(401, "Authentication failed"));
        }
        let session = uuid::Uuid::new_v4().simple().to_string();
        self.sessions.insert(session.clone(), 0);
        Ok(format!("{COOKIE_PREFIX}{session}; Path=/; HttpOnly"))
    }

    /// Counts a request against the session that its `Cookie` header names.
    pub(super) fn use_session(&mut self, cookies: &str) -> Result<()> {
        let session = cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix(COOKIE_PREFIX));
        let most = self.site.behaviour.session_requests.unwrap_or(u32::MAX);
        match session.and_then(|session| self.sessions.get_mut(session)) {
            Some(requests) if *requests < most => {
                *requests += 1;
                Ok(())
            }
            _ => Err(Refusal::new(401, "Unauthorized")),
        }
    }
}
