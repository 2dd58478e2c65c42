//! Changes, planned or made: each object with its values, and the paths that traffic then takes.

use maud::{Markup, html};
use rackwright_core::change::Action;
use rackwright_core::plan::{Field, Plan, Planned};
use serde_json::Value as Json;

use crate::store::Event;

/// A longer object is folded, so that the changes can still be taken in at a glance.
const MOST_UNFOLDED_FIELDS: usize = 10;

/// `is_open` is false once the changes that were made say more.
pub fn planned(plan: &Plan, is_open: bool) -> Markup {
    html! {
        section #plan {
            details open[is_open] {
                summary { h2 { (plan.summary()) } }
                (paths(&plan.paths))
                (listed(&plan.changes))
                @for (heading, remarks) in plan.remarks() {
                    h3 { (heading) }
                    ul { @for remark in remarks { li { (remark.detail) " " span.quiet { (remark.origin.at) } } } }
                }
            }
        }
    }
}

pub fn done(events: &[Event], are_cut: bool) -> Markup {
    let mut changes: Vec<Planned> = Vec::new();
    let mut ways: Vec<[String; 2]> = Vec::new();
    for event in events {
        let mut data: Json = serde_json::from_str(&event.event_data).unwrap_or_default();
        changes.extend(serde_json::from_value::<Vec<_>>(data["changes"].take()).unwrap_or_default());
        for way in serde_json::from_value::<Vec<_>>(data["paths"].take()).unwrap_or_default() {
            ways.extend((!ways.contains(&way)).then_some(way));
        }
    }
    html! {
        @if !changes.is_empty() {
            section #changes {
                h2 { "It made " (changes.len()) " change(s)" @if are_cut { ", and more that are in the log" } }
                (paths(&ways))
                (listed(&changes))
            }
        }
    }
}

/// Each name with the address that it points at, and all that this leads on to.
fn paths(ways: &[[String; 2]]) -> Markup {
    let onwards = |from: &str| ways.iter().filter(|way| way[0] == from).map(|way| way[1].as_str()).collect::<Vec<_>>();
    let starts = ways.iter().filter(|[from, _]| ways.iter().all(|[_, to]| to != from));
    html! {
        @if !ways.is_empty() {
            ul.paths aria-label="Paths" {
                @for [from, to] in starts {
                    li {
                        code { (from) } " → " code { (to) }
                        @if !onwards(to).is_empty() { " → " code { (onwards(to).join(", ")) } }
                    }
                }
            }
        }
    }
}

fn listed(changes: &[Planned]) -> Markup {
    html! {
        @for change in changes {
            @let (class, verb) = match change.action {
                Action::Create => ("good", "create"),
                Action::Update => ("busy", "update"),
                Action::Delete => ("bad", "delete"),
                Action::Run => ("asking", "run"),
            };
            details.change open[change.fields.len() <= MOST_UNFOLDED_FIELDS] {
                summary { span.badge.(class) { (verb) } " " (change.kind) " " b { (change.name) } }
                dl {
                    @for field in &change.fields { dt { (field.path.join(".")) } dd { (values(change.action, field)) } }
                }
                p.quiet {
                    "On " (change.place) ", by " (change.origin.task) " at " (change.origin.at) "."
                    @if let Some(why) = &change.may_run { " Whether it happens waits on " (why) "." }
                }
            }
        }
    }
}

fn values(action: Action, field: &Field) -> Markup {
    let shown = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    html! {
        @if !field.before.is_null() { del { (shown(&field.before)) } }
        @if action == Action::Update && !field.before.is_null() { " → " }
        @if !field.after.is_null() { ins { (shown(&field.after)) } } @else if action == Action::Update { "(none)" }
    }
}
