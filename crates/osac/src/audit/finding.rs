//! One thing that is wrong, and what would put it right.

use std::net::IpAddr;

use rackwright_core::value::json::Json;
use rackwright_core::value::words::shell_quote;
use serde::Serialize;

use super::job::Job;
use crate::owner::Owner;
use crate::survey::{Unread, reference_to};

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Unread,
    Shared,
    Drift,
    Orphan,
    Unclaimed,
    InProgress,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Unread, Self::Shared, Self::Drift, Self::Orphan, Self::Unclaimed, Self::InProgress];

    pub fn word(self) -> &'static str {
        match self {
            Self::Unread => "unread",
            Self::Shared => "shared",
            Self::Drift => "drift",
            Self::Orphan => "orphan",
            Self::Unclaimed => "unclaimed",
            Self::InProgress => "in_progress",
        }
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// As `kind/namespace/name`. For what is unread, what that is.
    pub resource: String,
    pub address: Option<IpAddr>,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Difference>,
    /// Of a shared address.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    pub command: String,
    /// `None` for what needs a person.
    #[serde(rename = "repairable", serialize_with = "is_some")]
    pub(super) repair: Option<Repair>,
    /// Those that it is about. Empty if that is not known.
    #[serde(skip)]
    pub(super) namespaces: Vec<String>,
    #[serde(skip)]
    pub(super) is_failure: bool,
}

#[derive(Serialize)]
pub struct Difference {
    pub field: String,
    pub is: Json,
    pub wanted: Json,
}

#[derive(Serialize)]
pub struct Choice {
    pub what: String,
    pub command: String,
}

#[derive(Clone)]
pub enum Repair {
    Job(Box<Job>),
    /// The holder, with its purpose.
    Claim {
        holder: Owner,
        is_of_nico: bool,
    },
    Removal(Owner),
}

fn is_some<S: serde::Serializer>(repair: &Option<Repair>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_bool(repair.is_some())
}

/// Saves the repairs of one resource, or of one kind of finding, and applies them.
pub fn repair_command(only: &str, deletes_orphans: bool) -> String {
    let flag = if deletes_orphans { " --delete-orphans" } else { "" };
    format!(
        "rackwright audit --only {}{flag} --out repairs.json && rackwright run --plan repairs.json",
        shell_quote(only)
    )
}

pub fn trace_command(what: &str) -> String {
    format!("rackwright trace {}", shell_quote(what))
}

impl Finding {
    pub(super) fn new(kind: Kind, resource: String, detail: String, command: String) -> Self {
        Self {
            kind,
            resource,
            address: None,
            detail,
            fields: Vec::new(),
            owners: Vec::new(),
            choices: Vec::new(),
            command,
            repair: None,
            namespaces: Vec::new(),
            is_failure: false,
        }
    }

    pub(super) fn about(kind: Kind, owner: &Owner, detail: String, command: String) -> Self {
        let namespaces = owner.namespace.iter().cloned().collect();
        Self { namespaces, ..Self::new(kind, reference_to(owner), detail, command) }
    }

    pub(super) fn unread(Unread { what, why, is_failure }: Unread) -> Self {
        let detail = format!("{what} could not be read: {why}");
        Self { is_failure, ..Self::new(Kind::Unread, what, detail, "rackwright audit".into()) }
    }

    pub(super) fn concerns(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|own| own == namespace)
    }

    pub fn is_repairable(&self) -> bool {
        self.repair.is_some()
    }

    /// Selects just the findings of this kind and resource.
    pub(super) fn selector(&self) -> String {
        format!("{}:{}", self.kind.word(), self.resource)
    }

    /// `wanted` is a kind of finding, or a resource, which may be just a name.
    pub(super) fn is_selected_by(&self, wanted: &str) -> bool {
        let mut resources = self.owners.iter().chain([&self.resource]);
        wanted.trim().eq_ignore_ascii_case(self.kind.word()) || resources.any(|own| is_spelling_of(wanted, own))
    }
}

fn is_spelling_of(given: &str, reference: &str) -> bool {
    let given = Owner::parse(&given.to_lowercase());
    let own = Owner::parse(&reference.to_lowercase());
    let kind_fits = given.kind.is_empty() || given.kind == own.kind;
    kind_fits && given.name == own.name && given.namesake_in(own.namespace.as_deref()).is_none()
}
