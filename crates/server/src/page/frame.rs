//! What every page has around it, and the small parts that several share.

use std::time::Duration;

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::inspection;
use crate::queue::{Hindrance, Queue};
use crate::store::Job;
use crate::users::User;

const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub struct Visit<'a> {
    pub queue: &'a Queue,
    pub user: &'a User,
}

impl Visit<'_> {
    /// A page that `is_live` asks again for itself.
    pub fn page(&self, title: &str, is_live: bool, content: &Markup) -> Response {
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header {
                nav aria-label="Site" {
                    a.brand href="/" { "rackwright" }
                    a href="/" { "Jobs" }
                    @if self.queue.template_named(inspection::AUDIT).is_some() { a href="/audit" { "Audit" } }
                }
                span.quiet { (self.user.name) }
            }
            div.alerts {
                p #offline .alert role="alert" hidden {}
                p #refusal .alert role="alert" hidden {}
            }
            main #main data-live=(is_live) { (content) }
            script src="/page.js" {}
        };
        document(title, &body)
    }
}

pub fn document(title: &str, body: &Markup) -> Response {
    let whole = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " - rackwright" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    };
    fragment(whole)
}

pub fn fragment(markup: Markup) -> Response {
    ([("content-security-policy", POLICY)], Html(markup.into_string())).into_response()
}

/// A word and a sign, so that it does not rest on colour.
pub fn badge(word: &str) -> Markup {
    let (class, sign) = match word {
        "successful" | "ok" => ("good", "✓"),
        "failed" | "error" | "broken" => ("bad", "✕"),
        "running" | "planning" => ("busy", "●"),
        "needs review" => ("asking", "?"),
        _ => ("idle", "○"),
    };
    html! { span.badge.(class) { span aria-hidden="true" { (sign) " " } (word) } }
}

pub fn status_of(job: &Job, hindrance: Option<&Hindrance>) -> Markup {
    badge(match hindrance {
        Some(Hindrance::Reviewer) => "needs review",
        Some(Hindrance::Planning) => "planning",
        _ => job.status.word(),
    })
}

pub fn waiting_for(hindrance: &Hindrance) -> Markup {
    html! {
        @match hindrance {
            Hindrance::Planning => "It is making a plan, to see whether it needs a reviewer.",
            Hindrance::Reviewer => "It waits for a reviewer.",
            Hindrance::Job(id) => {
                "It waits for " a href={ "/jobs/" (id) } { "job " (id) }
                ", which is ahead of it on the same resource or template."
            }
            Hindrance::AllPlacesTaken(places) => { "It waits for one of the " (places) " running jobs to end." }
        }
    }
}

/// In UTC. The script words it as "5 min ago".
pub fn time(stamp: &str) -> Markup {
    let in_full = format!("{} UTC", stamp.split('.').next().unwrap_or(stamp).replace('T', " "));
    html! { time datetime=(stamp) title=(in_full) { (in_full) } }
}

pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0..10 => format!("{:.1} s", elapsed.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
