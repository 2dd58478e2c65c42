//! The rows of the store's tables.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Status {
    Pending,
    Running,
    Successful,
    Failed,
    Error,
    Canceled,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Running, Self::Successful, Self::Failed, Self::Error, Self::Canceled];

    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Successful => "successful",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Canceled => "canceled",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

impl FromSql for Status {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::ALL
            .into_iter()
            .find(|status| value.as_str().is_ok_and(|word| word == status.word()))
            .ok_or(FromSqlError::InvalidType)
    }
}

/// A struct whose fields are a table's columns.
macro_rules! table {
    ($table:literal, $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty,)+ }) => {
        pub struct $name {
            $($(#[$doc])* pub $field: $kind,)+
        }

        impl Table for $name {
            const NAME: &str = $table;
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
                Ok(Self { $($field: row.get(stringify!($field))?),+ })
            }
        }
    };
}

pub trait Table: Sized {
    const NAME: &str;
    const COLUMNS: &[&str];
    fn read(row: &Row<'_>) -> rusqlite::Result<Self>;
}

table!("jobs", Job {
    id: i64,
    name: String,
    job_template: i64,
    job_type: String,
    /// `kind/namespace/name`, or empty.
    resource: String,
    /// JSON, without the secrets.
    extra_vars: String,
    has_secrets: bool,
    status: Status,
    created: String,
    started: Option<String>,
    finished: Option<String>,
    /// When a cancel was asked for.
    canceled_on: Option<String>,
    /// Where its executor has put it, until that is cleared up.
    place: Option<String>,
    result_traceback: String,
    artifacts: String,
    host_limit: String,
    job_tags: String,
    skip_tags: String,
    /// Only a workflow's run has one: its nodes and edges at the launch, as JSON. `job_template` is then the workflow.
    graph: Option<String>,
    /// The workflow's run that launched it, and for which of its nodes.
    workflow_job: Option<i64>,
    node: Option<String>,
    /// The name of the schedule that launched it.
    schedule: Option<String>,
    /// Users' names. Empty where nobody did, or an earlier release kept none.
    launched_by: String,
    canceled_by: String,
});

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ReviewState {
    Planning,
    Waiting,
    /// The plan needed no reviewer.
    Passed,
    Approved,
    Denied,
    Expired,
    /// The job ended, or was planned again, before anyone decided.
    Void,
}

impl ReviewState {
    const ALL: [Self; 7] =
        [Self::Planning, Self::Waiting, Self::Passed, Self::Approved, Self::Denied, Self::Expired, Self::Void];

    pub fn word(self) -> &'static str {
        match self {
            Self::Planning => "planning",
            Self::Waiting => "waiting",
            Self::Passed => "passed",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Expired => "expired",
            Self::Void => "void",
        }
    }
}

impl FromSql for ReviewState {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let word = value.as_str()?;
        Self::ALL.into_iter().find(|state| state.word() == word).ok_or(FromSqlError::InvalidType)
    }
}

table!("reviews", Review {
    id: i64,
    job: i64,
    state: ReviewState,
    /// JSON. Empty while it is being made.
    plan: String,
    /// The same for launches that ask the same of one resource.
    likeness: String,
    /// Why it needs a reviewer.
    reason: String,
    expires: Option<String>,
    decided: Option<String>,
    decided_by: String,
    comment: String,
});

table!(
    "events",
    Event {
        id: i64,
        job: i64,
        counter: i64,
        created: String,
        event: String,
        play: String,
        task: String,
        host_name: String,
        failed: bool,
        changed: bool,
        stdout: String,
        start_line: i64,
        end_line: i64,
        event_data: String,
    }
);

table!(
    "labels",
    Label {
        id: i64,
        /// Unique in its organization.
        name: String,
        organization: i64,
        created: String,
    }
);

impl Job {
    pub fn is_check(&self) -> bool {
        self.job_type == "check"
    }

    pub fn is_workflow(&self) -> bool {
        self.graph.is_some()
    }

    pub fn selection(&self) -> Selection {
        Selection { limit: self.host_limit.clone(), job_tags: self.job_tags.clone(), skip_tags: self.skip_tags.clone() }
    }

    pub fn origin(&self) -> Origin {
        match (self.workflow_job, &self.node, &self.schedule) {
            (Some(run), Some(node), _) => Origin::Workflow { run, node: node.clone() },
            (_, _, Some(schedule)) => Origin::Schedule(schedule.clone()),
            _ => Origin::Client,
        }
    }

    /// How long it has run.
    pub fn elapsed(&self) -> Duration {
        let time = |text: &Option<String>| text.as_deref()?.parse::<Timestamp>().ok();
        let Some(started) = time(&self.started) else { return Duration::ZERO };
        let until = time(&self.finished).unwrap_or_else(Timestamp::now);
        until.duration_since(started).try_into().unwrap_or_default()
    }
}

/// What a launch gives of a [`Job`].
pub struct NewJob<'a> {
    pub name: &'a str,
    pub job_template: i64,
    pub job_type: &'a str,
    pub resource: &'a str,
    pub extra_vars: &'a str,
    pub has_secrets: bool,
    pub labels: &'a BTreeSet<i64>,
    pub selection: &'a Selection,
    pub origin: &'a Origin,
    pub launched_by: &'a str,
    pub graph: Option<&'a str>,
    /// The variables with their secrets, encrypted.
    pub sealed: Option<&'a str>,
}

/// What launched a job.
#[derive(Clone, Default, PartialEq)]
pub enum Origin {
    #[default]
    Client,
    Workflow {
        run: i64,
        node: String,
    },
    Schedule(String),
}

/// RFC 3339, of a fixed width so that it sorts as text.
pub fn now() -> String {
    stamp(Timestamp::now())
}

pub fn stamp(time: Timestamp) -> String {
    format!("{time:.6}")
}
