//! The box that starts a trace, and a trace's links.

use maud::{Markup, html};
use rackwright_core::value::Value;

use super::frame::badge;

pub fn search_box() -> Markup {
    html! {
        form #trace .row role="search" data-send="/trace" {
            input #search type="search" name="what" required aria-label="What to trace"
                placeholder="An address, a DNS name, a resource or a host  ( / )";
            button { "Trace" }
        }
    }
}

pub fn sections(trace: &Value) -> Markup {
    html! {
        section #traced {
            @for path in trace["paths"].listed() {
                h2 { (path["title"]) }
                ol.links {
                    @for (at, link) in path["links"].listed().iter().enumerate() {
                        @let is_first_broken = path["first_broken"].as_int() == Some(at as i128);
                        li.callout[is_first_broken].bad[is_first_broken] {
                            (badge(&link["state"].to_string()))
                            span { (link["kind"]) }
                            span {
                                b { (link["name"]) } " " (link["detail"])
                                @if is_first_broken { " " b { "This is the first broken link." } }
                                @if let Some(owner) = link["owner"].as_str() { " " span.quiet { (owner) } }
                            }
                        }
                    }
                }
            }
            @for unread in trace["unread"].listed() { p.callout.bad { (unread) } }
            @if trace.truthy() && !trace["paths"].truthy() {
                p { "Nothing that was read is known as " q { (trace["query"]) } "." }
            }
        }
    }
}
