//! Jobs, their events and their labels, in SQLite. No secret is written here but encrypted, by `sealed`.

pub mod backup;
mod logs;
mod migrations;
mod query;
mod reviews;
mod rows;
mod schedules;
mod workflows;

use std::fs::File;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
pub use query::Query;
pub use rows::{Event, Job, Label, NewJob, Origin, Review, ReviewState, Status, Table, now, stamp};
use rusqlite::{Connection, OptionalExtension, ToSql, Transaction, TransactionBehavior, params};

use crate::error::{Error, Result};

pub struct Store {
    connection: Mutex<Connection>,
    has_refused_a_write: AtomicBool,
    /// Locked, so that no second server uses the folder.
    _lock: File,
    /// What local jobs lock while they claim an address.
    pub(crate) turn_file: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::Setting(format!("cannot use {} as --state-dir: {why}", folder.display()))
        };
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| unusable(&error))?;
        let lock = File::create(folder.join("lock")).map_err(|error| unusable(&error))?;
        lock.try_lock().map_err(|_| unusable(&"another server is using it"))?;
        let mut connection = Connection::open(folder.join("jobs.db"))?;
        migrations::bring_up_to_date(&mut connection).map_err(|failure| unusable(&failure))?;
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        Ok(Self {
            connection: Mutex::new(connection),
            has_refused_a_write: AtomicBool::new(false),
            _lock: lock,
            turn_file: std::path::absolute(folder.join("turn"))?,
        })
    }

    /// A job is never seen without its labels.
    pub fn add(&self, job: &NewJob<'_>) -> Result<i64> {
        let NewJob { name, job_template, job_type, resource, extra_vars, has_secrets, labels, .. } = job;
        let (workflow_job, node, schedule) = match job.origin {
            Origin::Client => (None, None, None),
            Origin::Workflow { run, node } => (Some(run), Some(node), None),
            Origin::Schedule(name) => (None, None, Some(name)),
        };
        self.write_durably(|transaction| {
            transaction.execute(
                "INSERT INTO jobs (name, job_template, job_type, resource, extra_vars, has_secrets, status, created,
                                   host_limit, job_tags, skip_tags, graph, workflow_job, node, schedule, launched_by)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    name,
                    job_template,
                    job_type,
                    resource,
                    extra_vars,
                    has_secrets,
                    Status::Pending.word(),
                    now(),
                    job.selection.limit,
                    job.selection.job_tags,
                    job.selection.skip_tags,
                    job.graph,
                    workflow_job,
                    node,
                    schedule,
                    job.launched_by,
                ],
            )?;
            let id = transaction.last_insert_rowid();
            if let Some(sealed) = job.sealed {
                transaction.execute("INSERT INTO sealed VALUES (?1, 'variables', ?1, ?2)", params![id, sealed])?;
            }
            for label in *labels {
                transaction.execute("INSERT INTO job_labels (job, label) VALUES (?, ?)", params![id, label])?;
            }
            Ok(id)
        })
    }

    /// `None` if the organization has one of that name.
    pub fn add_label(&self, name: &str, organization: i64) -> Result<Option<Label>> {
        let sql = "INSERT INTO labels (name, organization, created) VALUES (?, ?, ?)
                       ON CONFLICT DO NOTHING RETURNING *";
        self.write_durably(|transaction| {
            transaction.query_row(sql, params![name, organization, now()], Label::read).optional()
        })
    }

    /// For what gets an id: it is on the disk before that is given out.
    fn write_durably<T>(&self, write: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        connection.execute_batch("PRAGMA synchronous = FULL")?;
        let written = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let outcome = write(&transaction)?;
            transaction.commit()?;
            Ok(outcome)
        });
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        self.note_outcome(written)
    }

    fn execute(&self, statement: &str, values: &[&dyn ToSql]) -> Result<()> {
        let written = self.connection.lock().prepare_cached(statement)?.execute(values);
        self.note_outcome(written)?;
        Ok(())
    }

    fn note_outcome<T>(&self, written: rusqlite::Result<T>) -> Result<T> {
        if written.is_err() {
            self.has_refused_a_write.store(true, Ordering::Relaxed);
        }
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

    /// A job that is only being planned for its review stays pending.
    pub fn start(&self, id: i64, place: &str) -> Result<()> {
        if self.last_review(id)?.is_some_and(|review| review.state == ReviewState::Planning) {
            return self.execute("UPDATE jobs SET place = ? WHERE id = ?", params![place, id]);
        }
        self.execute(
            "UPDATE jobs SET status = ?, started = ?, place = ? WHERE id = ?",
            params![Status::Running.word(), now(), place, id],
        )
    }

    /// The first to ask counts.
    pub fn note_cancel(&self, id: i64, user: &str) -> Result<()> {
        let sql = "UPDATE jobs SET canceled_on = ?, canceled_by = ? WHERE id = ? AND canceled_on IS NULL";
        self.execute(sql, params![now(), user, id])
    }

    pub fn note_result(&self, id: i64, cause: &str, artifacts: &str) -> Result<()> {
        self.execute("UPDATE jobs SET result_traceback = ?, artifacts = ? WHERE id = ?", params![cause, artifacts, id])
    }

    /// Without a cause, the one that the job itself gave stands.
    pub fn finish(&self, id: i64, status: Status, cause: Option<&str>) -> Result<()> {
        self.void_open_review(id)?;
        self.execute(
            "UPDATE jobs SET status = ?, finished = ?, result_traceback = coalesce(?, result_traceback) WHERE id = ?",
            params![status.word(), now(), cause, id],
        )
    }

    pub fn append(&self, event: &Event) -> Result<()> {
        self.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                event.job,
                event.counter,
                event.created,
                event.event,
                event.play,
                event.task,
                event.host_name,
                event.failed,
                event.changed,
                event.stdout,
                event.start_line,
                event.end_line,
                event.event_data,
            ],
        )
    }

    /// The operator makes a label for each launch, so a label goes with its last job.
    pub fn purge(&self, older_than_seconds: f64) -> Result<()> {
        self.execute(
            // A workflow would launch a node again whose job it no longer found.
            "DELETE FROM jobs WHERE unixepoch('subsec') - unixepoch(finished, 'subsec') > ?
                 AND coalesce(workflow_job, 0) NOT IN (SELECT id FROM jobs WHERE finished IS NULL)",
            params![older_than_seconds],
        )?;
        self.execute(
            "DELETE FROM labels WHERE unixepoch('subsec') - unixepoch(created, 'subsec') > ?
                 AND id NOT IN (SELECT label FROM job_labels)",
            params![older_than_seconds],
        )
    }

    pub fn job(&self, id: i64) -> Result<Option<Job>> {
        let connection = self.connection.lock();
        let mut statement = connection.prepare_cached("SELECT * FROM jobs WHERE id = ?")?;
        Ok(statement.query_row([id], Job::read).optional()?)
    }

    pub fn label(&self, id: i64) -> Result<Option<Label>> {
        Ok(self.select(&Query::of("id", id))?.pop())
    }

    pub fn select<T: Table>(&self, query: &Query) -> Result<Vec<T>> {
        let sql = format!("SELECT * FROM {} {} {}", T::NAME, query.where_clause(), query.order_and_limit_clauses());
        let connection = self.connection.lock();
        let mut statement = connection.prepare(&sql)?;
        let rows = statement.query_map(query.values(), T::read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn count<T: Table>(&self, query: &Query) -> Result<i64> {
        let sql = format!("SELECT count(*) FROM {} {}", T::NAME, query.where_clause());
        Ok(self.connection.lock().query_row(&sql, query.values(), |row| row.get(0))?)
    }
}
