//! The store's tables, and their rows.

use rusqlite::Row;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

pub const VERSION: u32 = 1;
pub const SCHEMA: &str = "
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, job_template INTEGER NOT NULL, job_type TEXT NOT NULL,
        resource TEXT NOT NULL, extra_vars TEXT NOT NULL, has_secrets INTEGER NOT NULL, status TEXT NOT NULL,
        created TEXT NOT NULL, started TEXT, finished TEXT, canceled_on TEXT, place TEXT,
        result_traceback TEXT NOT NULL DEFAULT '', artifacts TEXT NOT NULL DEFAULT '{}');
    CREATE INDEX jobs_by_status ON jobs (status);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, \
        counter INTEGER NOT NULL,
        created TEXT NOT NULL, event TEXT NOT NULL, play TEXT NOT NULL, task TEXT NOT NULL, host_name TEXT NOT NULL,
        failed INTEGER NOT NULL, changed INTEGER NOT NULL, stdout TEXT NOT NULL, start_line INTEGER NOT NULL,
        end_line INTEGER NOT NULL, event_data TEXT NOT NULL, UNIQUE (job, counter));
    -- Ids start at the seconds since 2020, so they are not AAP's, nor those of a store that was lost.
    INSERT INTO sqlite_sequence VALUES ('jobs', max(0, unixepoch() - unixepoch('2020-01-01')));
    PRAGMA user_version = 1;";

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

impl Job {
    pub fn is_check(&self) -> bool {
        self.job_type == "check"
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
}

/// RFC 3339, of a fixed width so that it sorts as text.
pub fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}
