//! Workflows' runs, which are jobs, and what is kept encrypted for them.

use rusqlite::{OptionalExtension, params};

use super::{Job, Query, Store};
use crate::error::Result;

impl Store {
    /// Those that have not ended, the oldest first.
    pub fn open_workflows(&self) -> Result<Vec<Job>> {
        let mut query = Query::default();
        query.require_that("graph IS NOT NULL AND finished IS NULL");
        self.select(&query)
    }

    pub fn jobs_of_workflow(&self, run: i64) -> Result<Vec<Job>> {
        self.select(&Query::of("workflow_job", run))
    }

    /// They are kept until the job's workflow ends. A job outside any workflow keeps none.
    pub fn note_sealed_artifacts(&self, job: i64, sealed: &str) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO sealed SELECT id, 'artifacts', workflow_job, ? FROM jobs
                 WHERE id = ? AND workflow_job IN (SELECT id FROM jobs WHERE finished IS NULL)",
            params![sealed, job],
        )
    }

    pub fn sealed_artifacts(&self, job: i64) -> Result<Option<String>> {
        self.sealed(job, "artifacts")
    }

    pub fn sealed_variables(&self, job: i64) -> Result<Option<String>> {
        self.sealed(job, "variables")
    }

    fn sealed(&self, job: i64, content: &str) -> Result<Option<String>> {
        let sql = "SELECT text FROM sealed WHERE job = ? AND content = ?";
        Ok(self.connection.lock().query_row(sql, params![job, content], |row| row.get(0)).optional()?)
    }
}
