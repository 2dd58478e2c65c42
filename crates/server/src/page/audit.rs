//! The last audit: its counts, the pools, and the findings.

use axum::response::Response;
use maud::{Markup, html};
use rackwright_core::value::Value;

use super::frame::{Visit, time};
use super::trace;
use crate::error::Result;
use crate::inspection;
use crate::store::Status;
use crate::users::Right;

const NEARLY_FULL: f64 = 0.9;

pub fn audit(visit: &Visit<'_>) -> Result<Response> {
    if visit.queue.template_named(inspection::AUDIT).is_none() {
        let content =
            html! { h1 { "Audit" } p { "It is off. The server's setting " code { "audit" } " turns it on." } };
        return Ok(visit.page("Audit", false, &content));
    }
    let last = inspection::last_audit(&visit.queue.store)?;
    let content = html! {
        div #heading .heading {
            div {
                h1 { "Audit" }
                p.quiet {
                    @match &last {
                        Some(job) => {
                            "Read " (time(job.finished.as_deref().unwrap_or_default())) ". "
                            a href={ "/?template=" (inspection::AUDIT) } { "Earlier audits" }
                        }
                        None => "The first one has not ended yet.",
                    }
                }
            }
            @if visit.user.may(Right::Launch) { form data-send="/audit" { button { "Audit now" } } }
        }
        (trace::search_box())
        @if let Some(job) = &last {
            @if job.status != Status::Successful {
                section #outcome .callout.bad {
                    h2 { "It did not read the whole site" } p.cause { (job.result_traceback) }
                }
            }
            (sections(&inspection::result_of(job)))
        }
    };
    Ok(visit.page("Audit", true, &content))
}

pub fn sections(audit: &Value) -> Markup {
    let counts = audit["counts"].as_map().into_iter().flatten();
    let found: Vec<(&Value, &Value)> = counts.filter(|(_, count)| count.truthy()).collect();
    html! {
        @if audit.truthy() {
            nav #counts .row aria-label="Findings" {
                @if found.is_empty() { p.badge.good { "✓ Nothing is wrong." } }
                @for (kind, count) in &found { a.chip href={ "#found-" (kind) } { (kind) " " b { (count) } } }
            }
            section #pools { h2 { "Pools" } @for own in audit["pools"].listed() { (pool(&own)) } }
            @for (kind, count) in found { (findings(audit, kind, count)) }
        }
    }
}

fn pool(pool: &Value) -> Markup {
    let size = pool["size"].as_float().unwrap_or_default();
    let cidrs = pool["cidrs"].listed().iter().map(Value::to_string).collect::<Vec<_>>().join(" ");
    html! {
        div.pool {
            div { b { (pool["name"]) } " " span.quiet { (cidrs) } }
            meter value=(pool["used"]) max=(size)
                low=(size * 0.75) high=(size * NEARLY_FULL) optimum="0" aria-label=(pool["name"]) {}
            div { (pool["used"]) " of " (pool["size"]) " used, " (pool["free"]) " free" }
        }
    }
}

fn findings(audit: &Value, kind: &Value, count: &Value) -> Markup {
    let mut shown = audit["findings"].listed();
    shown.retain(|finding| finding["kind"] == *kind);
    html! {
        section id={ "found-" (kind) } {
            h2 { (kind) " (" (count) ")" }
            @for finding in &shown {
                details.change {
                    summary { b { (finding["resource"]) } " " (finding["detail"]) }
                    @for choice in finding["choices"].listed() {
                        p { "Either " (choice["what"]) ":" } pre { (choice["command"]) }
                    }
                    @if !finding["choices"].truthy() { pre { (finding["command"]) } }
                }
            }
            @if count.as_int() > Some(shown.len() as i128) {
                p.quiet { code { "rackwright audit -v" } " shows the rest." }
            }
        }
    }
}
