//! A job's request for approval, and what was decided.

use maud::{Markup, html};

use super::frame::{Visit, time};
use crate::store::{Review, ReviewState};
use crate::users::Right;

pub fn request(visit: &Visit<'_>, review: &Review) -> Markup {
    let route = |action: &str| format!("/jobs/{}/{action}", review.job);
    html! {
        // Its id is the review's, so that a new plan brings a new form.
        section.callout.asking id={ "review-" (review.id) } {
            h2 { "It waits for a reviewer" }
            p.cause { (review.reason) }
            p.quiet {
                "If it is approved, it makes the changes of " a href="#plan" { "the plan below" } " and no others."
                @if let Some(expires) = &review.expires { " Expires: " (time(expires)) }
            }
            @if visit.user.may(Right::Approve) {
                form.row data-send {
                    input type="hidden" name="approval" value=(review.id);
                    // Enter in the comment must not decide anything.
                    button hidden disabled {}
                    input name="comment" maxlength="1000" aria-label="Comment" placeholder="Comment (optional)";
                    button #approve .primary data-send=(route("approve")) { "Approve" }
                    button #deny data-send=(route("deny")) { "Deny" }
                }
            } @else {
                p { (visit.user.name) " does not have the right to approve." }
            }
        }
    }
}

/// Entries for a list of definitions.
pub fn history(reviews: &[Review]) -> Markup {
    html! {
        @for (at, review) in reviews.iter().enumerate().filter(|(_, review)| !review.plan.is_empty()) {
            dt { "Review" }
            dd {
                @match review.state {
                    ReviewState::Passed => "The plan needed no reviewer",
                    ReviewState::Void => "Nobody had decided",
                    state => (state.word()),
                }
                @if !review.decided_by.is_empty() { " by " (review.decided_by) }
                @if let Some(decided) = &review.decided { ", " (time(decided)) }
                @if !review.comment.is_empty() { ": " q { (review.comment) } }
                @if at + 1 < reviews.len() { ". The site had moved by then, so the job was planned again." }
            }
        }
    }
}
