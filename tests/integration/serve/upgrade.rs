//! The store of an earlier release.

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use super::project::project;
use crate::support::operator::Served;
use crate::support::{self, Folder};

const RELEASED_COLUMNS: &str = "id, name, job_template, job_type, resource, extra_vars, has_secrets, status, created,
                                started, finished, canceled_on, place, result_traceback, artifacts";

fn rows(folder: &Folder, select: &str) -> Vec<Vec<Value>> {
    let store = Connection::open(folder.path("state/jobs.db")).unwrap();
    let mut statement = store.prepare(select).unwrap();
    let columns = statement.column_count();
    let rows = statement.query_map([], |row| (0..columns).map(|at| row.get(at)).collect()).unwrap();
    rows.map(Result::unwrap).collect()
}

#[test]
fn the_first_releases_store_keeps_every_row_runs_its_waiting_job_and_takes_labels() {
    let folder = project();
    let template = Served::start(&folder, &["--project", "project"]).template("wait");
    std::fs::remove_dir_all(folder.path("state")).unwrap();
    std::fs::create_dir(folder.path("state")).unwrap();
    let dump = std::fs::read_to_string(support::project("tests/released/1d9a253/jobs.sql")).unwrap();
    let store = Connection::open(folder.path("state/jobs.db")).unwrap();
    store.execute_batch(&format!("PRAGMA foreign_keys = OFF; {dump}")).unwrap();
    let waiting = "INSERT INTO jobs (name, job_template, job_type, resource, extra_vars, has_secrets, status, created)
                   VALUES ('wait', ?, 'run', '', '{\"word\": \".\"}', 0, 'pending', '2026-12-27T05:43:34.000000Z')";
    store.execute(waiting, [template as i64]).unwrap();
    let waiting = store.last_insert_rowid() as u64;
    drop(store);
    let of_ended_jobs = || {
        let jobs = rows(&folder, &format!("SELECT {RELEASED_COLUMNS} FROM jobs WHERE id < {waiting}"));
        [jobs, rows(&folder, &format!("SELECT * FROM events WHERE job < {waiting}"))]
    };
    let before = of_ended_jobs();
    assert_eq!(before.each_ref().map(Vec::len), [3, 16]);

    let mut server = Served::start(&folder, &["--project", "project", "--retention-days", "100000"]);
    server.ends(waiting, "successful");
    let label = server.ensure_label("osac", "new");
    let labelled = server.launch_with("wait", json!({"extra_vars": {"word": "."}, "labels": [label]}));
    assert_eq!(labelled, waiting + 1);
    server.restart();
    assert_eq!(server.labelled("new"), [labelled]);
    assert_eq!(server.job(waiting - 1)["summary_fields"]["labels"]["count"], 0);
    assert_eq!(of_ended_jobs(), before);
}
