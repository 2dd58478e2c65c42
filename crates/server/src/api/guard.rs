//! What a request has to pass before any handler sees it: who sends it, whether they may, and the size of its body.

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::IntoResponse;
use base64::Engine;

use super::answer::{Answer, Refused, blocking};
use crate::queue::Queue;
use crate::users::{Right, User};

/// What a Kubernetes Secret can hold.
const LARGEST_BODY: usize = 1 << 20;
/// Another site's page can make a browser send its credentials, but not a header of its own.
const FROM_OUR_PAGE: &str = "x-requested-with";

/// How a token may be given.
#[derive(Clone, Copy, PartialEq)]
pub enum Schemes {
    Bearer,
    /// For the page. A write also needs [`FROM_OUR_PAGE`].
    BearerOrBasic,
}

/// For routes that need no token. They take no body either.
pub fn open<S: Clone + Send + Sync + 'static>(routes: Router<S>) -> Router<S> {
    routes.route_layer(from_fn_with_state(0, limit_body))
}

/// It covers the fallback too, so that nobody learns without a token which paths exist. Handlers get the [`User`].
pub fn guarded(routes: Router<Arc<Queue>>, queue: &Arc<Queue>, schemes: Schemes) -> Router<Arc<Queue>> {
    // The layer that is added last runs first.
    routes
        .layer(from_fn_with_state(LARGEST_BODY, limit_body))
        .layer(from_fn_with_state((queue.clone(), schemes), admit))
}

/// A route that is added later needs the right to launch if it writes, with nothing to remember.
fn right_for(method: &Method, path: &str) -> Right {
    match path.rsplit('/').next() {
        _ if method.is_safe() || path == "/trace" => Right::View,
        Some("approve" | "deny") => Right::Approve,
        _ => Right::Launch,
    }
}

async fn admit(State((queue, schemes)): State<(Arc<Queue>, Schemes)>, mut request: Request, next: Next) -> Answer {
    let token = given_token(request.headers(), schemes).unwrap_or_default();
    let Some(user) = identify(queue, token).await? else {
        let challenge = match schemes {
            Schemes::Bearer => r#"Bearer realm="api""#,
            Schemes::BearerOrBasic => r#"Basic realm="rackwright: any name, and your token as password""#,
        };
        let detail = "Authentication credentials were not provided, or are wrong.";
        return Ok(([(WWW_AUTHENTICATE, challenge)], Refused::new(StatusCode::UNAUTHORIZED, detail)).into_response());
    };
    let right = right_for(request.method(), request.uri().path());
    if !user.may(right) {
        return Err(Refused::new(
            StatusCode::FORBIDDEN,
            &format!("{} does not have the right to {}.", user.name, right.word()),
        ));
    }
    let may_be_forged = schemes == Schemes::BearerOrBasic && !request.headers().contains_key(FROM_OUR_PAGE);
    if may_be_forged && !request.method().is_safe() {
        return Err(Refused::new(StatusCode::FORBIDDEN, "Only the page may send this. The job API is under /api/v2/."));
    }
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}

async fn identify(queue: Arc<Queue>, token: String) -> Answer<Option<User>> {
    let shared = queue.options.users.holder_of_shared(&token);
    if shared.is_some() || token.is_empty() || !queue.options.users.can_have_reviewers() {
        return Ok(shared);
    }
    blocking(move || {
        queue.options.users.identify(&token).map_err(|error| {
            tracing::warn!("cannot check a token: {error}");
            Refused::new(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked now. The server's log says why.")
        })
    })
    .await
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
    Some(password.trim().to_owned())
}

/// axum's `DefaultBodyLimit` would only hold for the handlers that read a body.
async fn limit_body(State(limit): State<usize>, request: Request, next: Next) -> Answer {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, limit).await else {
        return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, &format!("A body may have {LARGEST_BODY} bytes.")));
    };
    Ok(next.run(Request::from_parts(head, body.into())).await)
}
