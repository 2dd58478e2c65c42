//! What a request has to pass before any handler sees it: first the token, then the size of its body.

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use rackwright_core::value::secret::Secret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::answer::{Answer, Refused};

/// What a Kubernetes Secret can hold.
const LARGEST_BODY: usize = 1 << 20;

/// How the token may be given.
#[derive(Clone, Copy, PartialEq)]
pub enum Schemes {
    Bearer,
    /// A browser sends Basic credentials along with any site's request, so they must never reach a route that writes.
    BearerOrBasic,
}

/// For routes that need no token. They take no body either.
pub fn open<S: Clone + Send + Sync + 'static>(routes: Router<S>) -> Router<S> {
    routes.route_layer(from_fn_with_state(0, limit_body))
}

/// It covers the fallback too, so that nobody learns without the token which paths exist.
pub fn guarded<S: Clone + Send + Sync + 'static>(routes: Router<S>, token: &Secret, schemes: Schemes) -> Router<S> {
    // The layer that is added last runs first.
    routes
        .layer(from_fn_with_state(LARGEST_BODY, limit_body))
        .layer(from_fn_with_state((token.clone(), schemes), authenticate))
}

async fn authenticate(State((token, schemes)): State<(Secret, Schemes)>, request: Request, next: Next) -> Response {
    if given_token(request.headers(), schemes).is_some_and(|given| is_same(&given, token.expose())) {
        return next.run(request).await;
    }
    let challenge = match schemes {
        Schemes::Bearer => r#"Bearer realm="api""#,
        Schemes::BearerOrBasic => r#"Basic realm="rackwright: any name, and the token as password""#,
    };
    let refused = Refused::new(StatusCode::UNAUTHORIZED, "Authentication credentials were not provided, or are wrong.");
    ([(WWW_AUTHENTICATE, challenge)], refused).into_response()
}

fn given_token(headers: &HeaderMap, schemes: Schemes) -> Option<String> {
    let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        Some(credentials.trim().to_owned())
    } else if scheme.eq_ignore_ascii_case("basic") && schemes == Schemes::BearerOrBasic {
        basic_password(credentials)
    } else {
        None
    }
}

fn basic_password(encoded: &str) -> Option<String> {
    let decoded = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
    let (_user, password) = str::from_utf8(&decoded).ok()?.split_once(':')?;
    Some(password.to_owned())
}

/// The digests are compared, so that not even the token's length shows in the time taken.
fn is_same(given: &str, token: &str) -> bool {
    Sha256::digest(given)[..].ct_eq(&Sha256::digest(token)[..]).into()
}

/// axum's `DefaultBodyLimit` would only hold for the handlers that read a body.
async fn limit_body(State(limit): State<usize>, request: Request, next: Next) -> Answer {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, limit).await else {
        return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, &format!("A body may have {LARGEST_BODY} bytes.")));
    };
    Ok(next.run(Request::from_parts(head, body.into())).await)
}
