//! A guest's kubelets. The one command that they know is curl, and only to loopback.

use std::io;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::client::Client;
use super::connection::with_causes;
use super::hosts::NODE_HEADER;
use super::objects::name_of;
use crate::http::is_loopback;
use crate::json::ValueExt;
use crate::runtime::Runtime;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Runs each new Pod to its end.
pub fn run_pods(runtime: &Runtime, guest: &Client) -> io::Result<()> {
    for pod in guest.list("v1", "Pod", None)?.iter().filter(|pod| pod["status"].is_null()) {
        let status = match run(runtime, pod) {
            Ok(output) => ended("Succeeded", 0, &output),
            Err(error) => ended("Failed", 1, &error.to_string()),
        };
        guest.set_status(pod, status)?;
    }
    Ok(())
}

fn ended(phase: &str, exit_code: i32, message: &str) -> Value {
    let state = json!({"terminated": {"exitCode": exit_code, "message": message}});
    json!({"phase": phase, "containerStatuses": [{"state": state}]})
}

fn run(runtime: &Runtime, pod: &Value) -> io::Result<String> {
    let Some(url) = url_fetched_by(pod).filter(is_loopback) else {
        return Err(io::Error::other(format!("the lab does not run {}: it only fetches from loopback", name_of(pod))));
    };
    let node = pod["spec"]["nodeName"].text();
    let failed = |why: String| io::Error::other(format!("GET {url}: {why}"));
    runtime.wait(async {
        let (status, text) = fetch(&url, &node).await.map_err(|error| failed(with_causes(&error.without_url())))?;
        if status.is_success() { Ok(text) } else { Err(failed(format!("{status}: {}", text.trim()))) }
    })
}

fn url_fetched_by(pod: &Value) -> Option<Url> {
    let container = pod["spec"]["containers"].items().last()?;
    match container["command"].items() {
        [program, .., url] if program == "curl" => Url::parse(url.as_str()?).ok(),
        _ => None,
    }
}

async fn fetch(url: &Url, node: &str) -> reqwest::Result<(reqwest::StatusCode, String)> {
    let mut client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
    if url.scheme() == "http" {
        // Loading the system's authorities is slow, and fails where there are none.
        client = client.tls_certs_only([]);
    }
    let response = client.build()?.get(url.clone()).header(NODE_HEADER, node).send().await?;
    let status = response.status();
    Ok((status, response.text().await?))
}
