//! Telling someone that a job waits for a reviewer, or has failed.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use http::Method;
use rackwright_clients::Gate;
use rackwright_clients::http::Request;
use rackwright_core::value::{Value, map, secret};
use rackwright_core::{Environment, runtime};

use crate::environment::WEBHOOK_VARIABLE;
use crate::error::{Error, Result};
use crate::settings::WebhookChoice;
use crate::store::Job;

const FORMAT_VERSION: u32 = 1;
const MOST_UNSENT: usize = 1000;
/// Before each try.
const PAUSES_SECONDS: [u64; 4] = [0, 1, 5, 20];
const TIMEOUT: Duration = Duration::from_secs(10);

/// A receiver that is down holds up no job.
pub struct Webhook {
    unsent: SyncSender<Value>,
    page_url: Option<String>,
}

impl Webhook {
    pub fn start(choice: &WebhookChoice, environment: &Environment) -> Result<Option<Self>> {
        let Some(url) = environment.first(&[WEBHOOK_VARIABLE]).or(choice.url.clone()) else { return Ok(None) };
        let url = url.trim().to_owned();
        // A chat service's URL is its password.
        secret::remember(&url);
        if !url::Url::parse(&url).is_ok_and(|url| url.scheme().starts_with("http")) {
            return Err(Error::Setting(format!("webhook.url, or {WEBHOOK_VARIABLE}, is no http or https URL")));
        }
        let (unsent, to_send) = sync_channel(MOST_UNSENT);
        runtime::spawn(move || send_all(&url, &to_send))?;
        let page_url = choice.page_url.as_deref().map(|url| url.trim().trim_end_matches('/').to_owned());
        Ok(Some(Self { unsent, page_url }))
    }

    /// `event` is `waiting` or `failed`.
    pub(crate) fn tell(&self, event: &str, job: &Job, why: &str) {
        let link = self.page_url.as_ref().map(|page| format!("{page}/jobs/{}", job.id));
        let news = if event == "waiting" { "waits for a reviewer" } else { "has failed" };
        let about = format!("{} {}", job.name, job.resource);
        let text = format!("Job {} ({}) {news}: {why} {}", job.id, about.trim(), link.as_deref().unwrap_or_default());
        let message = map! {
            "format_version" => FORMAT_VERSION,
            "event" => event,
            "job" => job.id,
            "template" => &job.name,
            "resource" => &job.resource,
            "status" => job.status.word(),
            "detail" => why,
            "url" => link,
            // Slack shows this, and would take `<` for markup.
            "text" => text.trim().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        };
        if self.unsent.try_send(message.into()).is_err() {
            tracing::warn!("the webhook is {MOST_UNSENT} messages behind, and is not told of job {}", job.id);
        }
    }
}

fn send_all(url: &str, to_send: &Receiver<Value>) {
    let gate = Gate::new(false);
    for message in to_send {
        let mut request = Request::new(Method::POST, url).with_json(Some(&message));
        request.timeout = TIMEOUT;
        request.follow_redirects = false;
        let is_delivered = PAUSES_SECONDS.iter().any(|pause| {
            std::thread::sleep(Duration::from_secs(*pause));
            request.send_once(&gate).is_ok_and(|reply| reply.status.is_success())
        });
        if !is_delivered {
            tracing::warn!("the webhook did not take the message about job {}", message["job"]);
        }
    }
}
