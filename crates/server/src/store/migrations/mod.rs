//! The store's versions. A new store takes the same steps as an old one, so the two cannot differ.

use rusqlite::Connection;

/// Step N turns version N - 1 into version N. Add one at the end, and never change one that was released.
const STEPS: &[&str] = &[
    include_str!("1-jobs.sql"),
    include_str!("2-labels.sql"),
    include_str!("3-workflows.sql"),
    include_str!("4-reviews.sql"),
];

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("its store has version {found}, and this release reads up to version {newest}")]
    Unknown { found: u32, newest: u32 },
    #[error("its store cannot be brought to version {version}, and is unchanged: {error}")]
    Step { version: u32, error: rusqlite::Error },
    #[error(transparent)]
    Store(#[from] rusqlite::Error),
}

pub fn bring_up_to_date(connection: &mut Connection) -> Result<(), Failure> {
    take_steps(connection, STEPS)
}

pub fn is_up_to_date(connection: &Connection) -> rusqlite::Result<bool> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(found as usize == STEPS.len())
}

/// All that are due, or none: after a failure or a crash, the release that wrote the store still reads it.
fn take_steps(connection: &mut Connection, steps: &[&str]) -> Result<(), Failure> {
    let transaction = connection.transaction()?;
    let found: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let newest = steps.len() as u32;
    let due = steps.get(found as usize..).ok_or(Failure::Unknown { found, newest })?;
    for (step, version) in due.iter().zip(found + 1..) {
        transaction.execute_batch(step).map_err(|error| Failure::Step { version, error })?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    transaction.commit()?;
    if (1..newest).contains(&found) {
        tracing::info!("the job store has gone from version {found} to {newest}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: &str = include_str!("../../../../../tests/released/1d9a253/jobs.sql");

    fn released() -> Connection {
        let connection = Connection::open_in_memory().unwrap();
        // A dump has its tables in the order of their names.
        connection.execute_batch(&format!("PRAGMA foreign_keys = OFF; {RELEASED}")).unwrap();
        connection
    }

    /// The version, and every table and index, whatever its spacing.
    fn schema(connection: &Connection) -> Vec<String> {
        let sql = "SELECT 'version' || user_version FROM pragma_user_version
                   UNION ALL SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL";
        let mut statement = connection.prepare(sql).unwrap();
        let texts = statement.query_map([], |row| row.get::<_, String>(0)).unwrap();
        let mut schema: Vec<String> = texts.map(|text| text.unwrap().split_whitespace().collect()).collect();
        schema.sort();
        schema
    }

    #[test]
    fn a_released_store_becomes_like_a_new_one() {
        let mut old = released();
        let mut new = Connection::open_in_memory().unwrap();
        bring_up_to_date(&mut old).unwrap();
        bring_up_to_date(&mut new).unwrap();
        assert_eq!(schema(&old), schema(&new));
        assert!(schema(&old).contains(&format!("version{}", STEPS.len())));
    }

    #[test]
    fn a_step_that_fails_takes_back_those_before_it() {
        let mut store = released();
        let steps = [STEPS, &["CREATE TABLE jobs (again)"]].concat();
        let failure = take_steps(&mut store, &steps).unwrap_err();
        assert!(failure.to_string().contains(&format!("to version {}", steps.len())), "{failure}");
        assert_eq!(schema(&store), schema(&released()));
    }
}
