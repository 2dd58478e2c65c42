//! The tests' own HTTP client.

use std::sync::{Arc, LazyLock, Mutex};

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
static CLIENT: LazyLock<reqwest::Client> =
    LazyLock::new(|| reqwest::Client::builder().tls_danger_accept_invalid_certs(true).no_proxy().build().unwrap());

#[derive(Debug, Default)]
pub struct Reply {
    /// 0 if the server could not be reached.
    pub status: u16,
    pub cookie: String,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: String) -> Reply {
    let mut request = CLIENT.request(method.parse().unwrap(), url);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    RUNTIME.block_on(async {
        let Ok(response) = request.body(body).send().await else { return Reply::default() };
        let cookie = response
            .headers()
            .get("set-cookie")
            .map(|cookie| cookie.to_str().unwrap().split(';').next().unwrap().to_owned());
        Reply {
            status: response.status().as_u16(),
            cookie: cookie.unwrap_or_default(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap_or_default(),
        }
    })
}

/// The method, the target, the body and the reply.
pub type Exchange = (String, String, String, Reply);

/// Passes everything on to `url`. Gives its own URL, and what has passed.
pub fn recording_proxy(url: &str) -> (String, Arc<Mutex<Vec<Exchange>>>) {
    rewriting_proxy(url, str::to_owned)
}

pub fn rewriting_proxy(url: &str, rewrite: fn(&str) -> String) -> (String, Arc<Mutex<Vec<Exchange>>>) {
    let exchanges = Arc::new(Mutex::new(Vec::new()));
    let url = url.to_owned();
    let recorded = exchanges.clone();
    let pass_on = async move |method: http::Method, target: http::Uri, headers: http::HeaderMap, body: String| {
        let request = CLIENT.request(method.clone(), format!("{url}{target}")).headers(headers).body(body.clone());
        let response = request.send().await.unwrap();
        let status = response.status();
        let mut headers = response.headers().clone();
        headers.remove("content-length");
        let text = rewrite(&response.text().await.unwrap());
        let reply = Reply { status: status.as_u16(), text: text.clone(), ..Reply::default() };
        recorded.lock().unwrap().push((method.to_string(), target.to_string(), body, reply));
        (status, headers, text)
    };
    (serve(axum::Router::new().fallback(pass_on)), exchanges)
}

/// Until the tests end. Gives the URL.
pub fn serve(routes: axum::Router) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(async { axum::serve(listener, routes).await });
    url
}
