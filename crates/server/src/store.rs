//! Jobs and their events, in SQLite. No secret is written here.

use std::fs::File;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params, params_from_iter};

use super::{Error, Result};

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, job_template INTEGER NOT NULL, job_type TEXT NOT NULL,
        resource TEXT NOT NULL, extra_vars TEXT NOT NULL, has_secrets INTEGER NOT NULL, status TEXT NOT NULL,
        created TEXT NOT NULL, started TEXT, finished TEXT, canceled_on TEXT, place TEXT,
        result_traceback TEXT NOT NULL DEFAULT '', artifacts TEXT NOT NULL DEFAULT '{}');
    CREATE INDEX jobs_by_status ON jobs (status);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, counter INTEGER NOT NULL,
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
        ["pending", "running", "successful", "failed", "error", "canceled"][self as usize]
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

/// Which rows, in which order. The SQL is made only of a table's own column names.
#[derive(Default)]
pub struct Query {
    /// Each with one `?`.
    pub conditions: Vec<(String, String)>,
    pub order: String,
    pub offset: i64,
    /// Default: all.
    pub limit: Option<i64>,
}

impl Query {
    pub fn of(column: &str, value: impl ToString) -> Self {
        Self { conditions: vec![(format!("{column} = ?"), value.to_string())], ..Self::default() }
    }

    fn clause(&self) -> String {
        self.conditions.iter().fold("WHERE true".into(), |all, (condition, _)| format!("{all} AND {condition}"))
    }
}

pub struct Store {
    connection: Mutex<Connection>,
    has_refused_a_write: AtomicBool,
    _only_server: File,
}

/// RFC 3339, of a fixed width so that it sorts as text.
pub fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::Setting(format!("cannot use {} as --state-dir: {why}", folder.display()))
        };
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| unusable(&error))?;
        let lock = File::create(folder.join("lock")).map_err(|error| unusable(&error))?;
        lock.try_lock().map_err(|_| unusable(&"another server is using it"))?;
        let connection = Connection::open(folder.join("jobs.db"))?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => connection.execute_batch(&format!("BEGIN; {SCHEMA} COMMIT;"))?,
            VERSION => {}
            later => {
                return Err(unusable(&format!(
                    "its store has version {later}, and this release reads version {VERSION}"
                )));
            }
        }
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        Ok(Self { connection: Mutex::new(connection), has_refused_a_write: AtomicBool::new(false), _only_server: lock })
    }

    /// It is on the disk before its id is given out.
    pub fn add(
        &self,
        (template, name): (i64, &str),
        job_type: &str,
        resource: &str,
        extra_vars: &str,
        has_secrets: bool,
    ) -> Result<i64> {
        let connection = self.connection.lock();
        connection.execute_batch("PRAGMA synchronous = FULL")?;
        let added = connection.execute(
            "INSERT INTO jobs (name, job_template, job_type, resource, extra_vars, has_secrets, status, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![name, template, job_type, resource, extra_vars, has_secrets, Status::Pending.word(), now()],
        );
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        self.noted(added).map(|_| connection.last_insert_rowid())
    }

    fn execute(&self, statement: &str, values: &[&dyn ToSql]) -> Result<()> {
        let written = self.connection.lock().prepare_cached(statement)?.execute(values);
        self.noted(written).map(drop)
    }

    fn noted<T>(&self, written: rusqlite::Result<T>) -> Result<T> {
        self.has_refused_a_write.fetch_or(written.is_err(), Ordering::Relaxed);
        Ok(written?)
    }

    /// Once a write has failed, this fails until one of a launch's size gets through.
    pub fn check_writable(&self) -> Result<()> {
        if !self.has_refused_a_write.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut connection = self.connection.lock();
        let trial = connection.transaction()?;
        trial.execute_batch(
            "INSERT INTO jobs (id, name, job_template, job_type, resource, extra_vars, has_secrets, status, created)
                 VALUES (-1, '', 0, '', '', zeroblob(32768), 0, '', '');
             DELETE FROM jobs WHERE id = -1;",
        )?;
        trial.commit()?;
        self.has_refused_a_write.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Nothing of the job is left where it ran.
    pub fn forget_place(&self, id: i64) -> Result<()> {
        self.execute("UPDATE jobs SET place = NULL WHERE id = ?", params![id])
    }

    pub fn start(&self, id: i64, place: &str) -> Result<()> {
        self.execute(
            "UPDATE jobs SET status = ?, started = ?, place = ? WHERE id = ?",
            params![Status::Running.word(), now(), place, id],
        )
    }

    pub fn note_cancel(&self, id: i64) -> Result<()> {
        self.execute("UPDATE jobs SET canceled_on = coalesce(canceled_on, ?) WHERE id = ?", params![now(), id])
    }

    pub fn note_result(&self, id: i64, cause: &str, artifacts: &str) -> Result<()> {
        self.execute("UPDATE jobs SET result_traceback = ?, artifacts = ? WHERE id = ?", params![cause, artifacts, id])
    }

    /// Without a cause, the one that the job itself gave stands.
    pub fn finish(&self, id: i64, status: Status, cause: Option<&str>) -> Result<()> {
        self.execute(
            "UPDATE jobs SET status = ?, finished = ?, result_traceback = coalesce(?, result_traceback) WHERE id = ?",
            params![status.word(), now(), cause, id],
        )
    }

    pub fn append(&self, event: &Event) -> Result<()> {
        let Event {
            job,
            counter,
            created,
            event,
            play,
            task,
            host_name,
            failed,
            changed,
            stdout,
            start_line,
            end_line,
            event_data,
            ..
        } = event;
        self.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                job, counter, created, event, play, task, host_name, failed, changed, stdout, start_line, end_line,
                event_data
            ],
        )
    }

    pub fn purge(&self, older_than_seconds: f64) -> Result<()> {
        self.execute(
            "DELETE FROM jobs WHERE unixepoch('subsec') - unixepoch(finished, 'subsec') > ?",
            params![older_than_seconds],
        )
    }

    pub fn job(&self, id: i64) -> Result<Option<Job>> {
        Ok(self
            .connection
            .lock()
            .prepare_cached("SELECT * FROM jobs WHERE id = ?")?
            .query_row([id], Job::read)
            .optional()?)
    }

    pub fn select<T: Table>(&self, query: &Query) -> Result<Vec<T>> {
        let statement = format!(
            "SELECT * FROM {} {} ORDER BY {} id LIMIT {} OFFSET {}",
            T::NAME,
            query.clause(),
            query.order,
            query.limit.unwrap_or(-1),
            query.offset
        );
        let values = params_from_iter(query.conditions.iter().map(|(_, value)| value));
        Ok(self.connection.lock().prepare(&statement)?.query_map(values, T::read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn count<T: Table>(&self, query: &Query) -> Result<i64> {
        let values = params_from_iter(query.conditions.iter().map(|(_, value)| value));
        Ok(self.connection.lock().query_row(
            &format!("SELECT count(*) FROM {} {}", T::NAME, query.clause()),
            values,
            |row| row.get(0),
        )?)
    }

    /// With its colours.
    pub fn stdout(&self, job: i64) -> Result<String> {
        Ok(self
            .select::<Event>(&Query::of("job", job))?
            .iter()
            .filter(|event| event.end_line > event.start_line)
            .map(|event| format!("{}\n", event.stdout))
            .collect())
    }
}
