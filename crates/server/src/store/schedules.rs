//! How far each schedule has been followed.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::Store;
use crate::error::Result;

impl Store {
    /// Each of the schedule's times up to this one has led to a launch, or has been passed over.
    pub fn handled_until(&self, schedule: &str) -> Result<Option<Timestamp>> {
        let sql = "SELECT handled_until FROM schedules WHERE name = ?";
        let text: Option<String> = self.connection.lock().query_row(sql, [schedule], |row| row.get(0)).optional()?;
        Ok(text.and_then(|text| text.parse().ok()))
    }

    pub fn note_handled(&self, schedule: &str, until: Timestamp) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO schedules VALUES (?, ?)", params![schedule, until.to_string()])
    }

    /// One that is switched on later owes nothing for the time in which it was off.
    pub fn forget_schedules_but(&self, kept: &[&str]) -> Result<()> {
        let kept = serde_json::json!(kept).to_string();
        self.execute("DELETE FROM schedules WHERE name NOT IN (SELECT value FROM json_each(?))", params![kept])
    }
}
