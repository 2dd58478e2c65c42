//! One way in, link by link.

use serde::Serialize;

#[derive(Serialize)]
pub struct Path {
    pub title: String,
    /// That of its worst link.
    pub state: State,
    /// The index of the first link that is broken.
    pub first_broken: Option<usize>,
    pub links: Vec<Link>,
}

#[derive(Serialize)]
pub struct Link {
    /// Such as `DNS name` or `NAT rule`.
    pub kind: &'static str,
    pub name: String,
    pub owner: Option<String>,
    pub state: State,
    pub detail: String,
}

/// The best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// It could not be read.
    Unknown,
    Broken,
}

impl Link {
    pub(super) fn new(kind: &'static str, name: impl ToString, owner: Option<String>) -> Self {
        Self { kind, name: name.to_string(), owner, state: State::Ok, detail: String::new() }
    }

    pub(super) fn ok(self, detail: impl ToString) -> Self {
        Self { state: State::Ok, detail: detail.to_string(), ..self }
    }

    pub(super) fn broken(self, detail: impl ToString) -> Self {
        Self { state: State::Broken, ..self.ok(detail) }
    }

    pub(super) fn unknown(self, detail: impl ToString) -> Self {
        Self { state: State::Unknown, ..self.ok(detail) }
    }
}

impl Path {
    pub(super) fn new(title: String, links: Vec<Link>) -> Self {
        let state = links.iter().map(|link| link.state).max().unwrap_or(State::Unknown);
        let first_broken = links.iter().position(|link| link.state == State::Broken);
        Self { title, state, first_broken, links }
    }
}
