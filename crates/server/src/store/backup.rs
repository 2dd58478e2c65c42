//! Copies of the store. Neither making nor restoring one needs the server to stop.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior, params};
use tempfile::NamedTempFile;

use super::{Event, Job, Review, Table, migrations, now};
use crate::error::{Error, Result};

const CUT_SHORT: &str = "the job had not ended when the backup that it comes from was made";
const SAME_LABEL: &str = "JOIN main.labels AS new USING (name, organization)";

fn refusal(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::Setting(format!("{}: {why}", path.display()))
}

/// A copy as of one moment, which only its owner can read.
fn copy_of(database: &Path, into: &Path) -> Result<NamedTempFile> {
    let copy = NamedTempFile::new_in(into).map_err(|error| refusal(into, error))?;
    let make = || {
        let source = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        source.prepare("SELECT id, job_template FROM jobs")?;
        source.execute("VACUUM INTO ?", [copy.path().to_string_lossy()])
    };
    make().map_err(|error| refusal(database, format!("this is no job store that can be read: {error}")))?;
    Ok(copy)
}

/// Gives how many jobs it holds. A file that exists is not overwritten.
pub fn make(state_dir: &Path, file: &Path) -> Result<i64> {
    let folder = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let copy = copy_of(&state_dir.join("jobs.db"), folder)?;
    let jobs = Connection::open(copy.path())?.query_row("SELECT count(*) FROM jobs", [], |row| row.get(0))?;
    copy.as_file().sync_all()?;
    copy.persist_noclobber(file).map_err(|error| refusal(file, error.error))?;
    Ok(jobs)
}

/// Adds each job of the backup that the store lacks, and gives how many. Nothing that the store has is changed.
pub fn restore(state_dir: &Path, file: &Path) -> Result<usize> {
    DirBuilder::new().recursive(true).mode(0o700).create(state_dir).map_err(|error| refusal(state_dir, error))?;
    let copy = copy_of(file, state_dir)?;
    migrations::bring_up_to_date(&mut Connection::open(copy.path())?).map_err(|failure| refusal(file, failure))?;
    let mut store = Connection::open(state_dir.join("jobs.db"))?;
    let lock = File::create(state_dir.join("lock"))?;
    if lock.try_lock().is_ok() {
        migrations::bring_up_to_date(&mut store).map_err(|failure| refusal(state_dir, failure))?;
    } else if !migrations::is_up_to_date(&store)? {
        return Err(refusal(state_dir, "a server of another release is using it"));
    }
    store.execute("ATTACH ? AS backup", [copy.path().to_string_lossy()])?;
    let lacking = "SELECT id FROM backup.jobs WHERE id NOT IN (SELECT id FROM main.jobs)";
    let ids: Vec<i64> = store.prepare(lacking)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    // One at a time, so that a server's own writes never wait long.
    for id in &ids {
        let transaction = store.transaction_with_behavior(TransactionBehavior::Immediate)?;
        add_job(&transaction, *id)?;
        transaction.commit()?;
    }
    Ok(ids.len())
}

fn add_job(transaction: &Transaction<'_>, id: i64) -> rusqlite::Result<()> {
    let columns = Job::COLUMNS.join(", ");
    transaction
        .execute(&format!("INSERT INTO main.jobs ({columns}) SELECT {columns} FROM backup.jobs WHERE id = ?"), [id])?;
    // Their ids are the store's own.
    for (table, columns) in [(Event::NAME, Event::COLUMNS), (Review::NAME, Review::COLUMNS)] {
        let columns = columns.iter().copied().filter(|column| *column != "id").collect::<Vec<_>>().join(", ");
        let rows = format!("SELECT {columns} FROM backup.{table} WHERE job = ? ORDER BY id");
        transaction.execute(&format!("INSERT INTO main.{table} ({columns}) {rows}"), [id])?;
    }
    let labels = "backup.job_labels JOIN backup.labels AS old ON old.id = label";
    let statements = [
        format!(
            "INSERT OR IGNORE INTO main.labels SELECT NULL, name, organization, created FROM {labels} WHERE job = ?"
        ),
        format!("INSERT INTO main.job_labels SELECT job, new.id FROM {labels} {SAME_LABEL} WHERE job = ?"),
        "UPDATE main.reviews SET state = 'void' WHERE job = ? AND state IN ('planning', 'waiting')".into(),
    ];
    statements.iter().try_for_each(|statement| transaction.execute(statement, [id]).map(drop))?;
    // It may have run since. The operator launches an `error` again, and then finds out.
    let sql =
        "UPDATE main.jobs SET status = 'error', finished = ?, result_traceback = ? WHERE id = ? AND finished IS NULL";
    transaction.execute(sql, params![now(), CUT_SHORT, id]).map(drop)
}
